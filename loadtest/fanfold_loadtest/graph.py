"""Follow graphs: read from an edge list, or generated."""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from random import Random

from fanfold_loadtest.errors import CannotRun
from fanfold_server.cli.importing.edge_layout import Hints
from fanfold_server.cli.importing.edge_list import Edge, EdgeList
from fanfold_server.cli.importing.lines import read_lines
from fanfold_server.cli.importing.rows import BadRow

GENERATED_CELEBRITIES = 48
_POPULARITY_EXPONENT = 0.7


class Graph:
    """Without self-follows and repeats, as the server stores it."""

    def __init__(self, edges: Iterable[Edge]) -> None:
        listed: defaultdict[str, list[str]] = defaultdict(list)
        for follower, followee in edges:
            if follower != followee:
                listed[follower].append(sys.intern(followee))
        self.follows = {user: list(dict.fromkeys(targets)) for user, targets in listed.items()}
        self.follower_counts = Counter(chain.from_iterable(self.follows.values()))

    def users(self) -> list[str]:
        return list(dict.fromkeys(chain(self.follows, self.follower_counts)))

    def celebrities(self, threshold: int) -> list[str]:
        """The most followed first."""
        return [user for user, count in self.follower_counts.most_common() if count >= threshold]


def read_graph(path: Path) -> Graph:
    return Graph(_edges_in(path))


def generate_edges(users: int, threshold: int, rng: Random) -> Iterator[Edge]:
    """Follower counts fall with rank by a power law that crosses the threshold at a fixed rank."""
    if users <= threshold:
        raise CannotRun(f"{users} users are too few for anyone to have {threshold} followers")
    names = [f"user-{rank}" for rank in range(1, users + 1)]
    for rank, followee in enumerate(names, 1):
        count = int(threshold * (GENERATED_CELEBRITIES / rank) ** _POPULARITY_EXPONENT)
        count = max(1, min(count, users - 1))
        drawn = [name for name in rng.sample(names, count + 1) if name != followee]
        for follower in drawn[:count]:
            yield follower, followee


def write_edges(edges: Iterable[Edge], path: Path) -> Path:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(f"{follower} {followee}\n" for follower, followee in edges)
    return path


def _edges_in(path: Path) -> Iterator[Edge]:
    # The import's own parser, so that both see the same graph.
    with path.open("rb") as source:
        rows = EdgeList(read_lines(source), Hints(None, None, None))
        for row in rows:
            if isinstance(row, BadRow):
                raise CannotRun(f"{path}, line {row.line}: {row.problem}")
            yield row
    if rows.failure:
        raise CannotRun(f"{path}: {rows.failure}")
