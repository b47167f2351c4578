from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from fanfold_hotpath.home import HomeRead
from fanfold_hotpath.hydrate import Item
from fanfold_hotpath.rank import Scorer

class Ranking(Protocol):
    # How many entries go through each stage. With no ranker, none goes through the last.
    candidates: int
    shortlist: int
    ranker_candidates: int
    # If set, a scroll falls back to order by age when the ranker fails.
    needs_ranker: bool
    # When a few authors flood the candidates, how much further back to look for other authors'
    # posts. It is a difference of positions.
    flood_reach: int

    @property
    def ranker_is_down(self) -> bool: ...
    def author_limit(self, page_size: int) -> int: ...

class Explainer(Protocol):
    record_bytes: int

    def encode(
        self,
        order: bytes,
        scorer: Scorer,
        candidates: Sequence[Item],
        shortlist: Sequence[Item],
        predicted: Mapping[int, Any],
    ) -> bytes:
        """A record for each entry of the order."""

    def field(self, order: bytes, explanations: bytes, item: Item, reader: int) -> bytes:
        """The item's framed `explanation`."""

class RankedRead(HomeRead):
    ranking: Ranking
    explainer: Explainer | None
