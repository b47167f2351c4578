"""Follow graphs: read from an edge list, or generated."""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from random import Random

from fanfold_loadtest.errors import CannotRun
from fanfold_server.cli.importing.batches import batches_of
from fanfold_server.cli.importing.filler import Filler
from fanfold_server.cli.importing.formats import read_rows
from fanfold_server.cli.importing.hints import Hints
from fanfold_server.cli.importing.kinds import FOLLOWS
from fanfold_server.cli.importing.lines import UnreadableFile, read_lines
from fanfold_server.cli.importing.report import Report

Edge = tuple[str, str]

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
    report, hints = Report(), Hints()
    with path.open("rb") as source:
        try:
            rows = read_rows(read_lines(source), FOLLOWS, hints, report)
            for batch in batches_of(rows, Filler(hints), report):
                yield from ((it.user_id, it.target_id) for it in batch.messages if not it.requested)
        except UnreadableFile as failure:
            raise CannotRun(f"{path}: {failure}") from None
    for row in report.first_bad_rows:
        raise CannotRun(f"{path}, line {row.line}: {row.problem}")
