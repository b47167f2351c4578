from collections.abc import Sequence

from fanfold_hotpath.hydrate import Item

MAX_ENTRIES: int

class Scorer:
    """Scores posts for one reader at one moment. rank.pyx gives the buffers' layouts.

    Each method raises ValueError for a truncated buffer, or more than MAX_ENTRIES items.
    """

    def __init__(
        self, affinities: bytes, seen: bytes, now_ms: float, weights: Sequence[float]
    ) -> None:
        """The weights are finite, and in the order of `feeds.ranking.signals.Weights`."""

    def affinity_for(self, author: int) -> tuple[float, bool]:
        """The reader's affinity, and whether the author is a close friend."""

    def has_seen(self, position: int) -> bool: ...
    def points(
        self, position: int, author: int, subject: int, counts: bytes
    ) -> tuple[float, float, float, float, float]:
        """The points for recency, engagement, affinity, a close friend and having been seen.

        `subject` is the position of the post that the entry shows, and `counts` are that post's, or
        empty for none.
        """

    def best_first(self, items: list[Item]) -> list[Item]:
        """Sorts by score, with ties newest first. The rules must have allowed every item."""
