"""Knows how far under its watermark a refresh must look for posts that came late.

A post with a `create_time` has its place by that time, which the watermark may have passed. Its
*arrival* is the position of the write. A refresh owes the posts that arrived from its watermark up.
"""

from bisect import bisect_left, bisect_right

from fanfold_server.infra.cluster import clock
from fanfold_server.infra.positions import SEQUENCE_BITS
from fanfold_server.infra.postgres.database import Connection

# The 10 minutes that are promised, and time for the call to reach Postgres.
REACH = 630_000 << SEQUENCE_BITS
# Arrivals are rounded up to about a second, so this many steps tell over an hour of them apart.
_ROUNDING = (1024 << SEQUENCE_BITS) - 1
_MAX_STEPS = 4_096
_MAX_ARRIVALS_PER_POLL = 5_000


class LatePosts:
    def __init__(self) -> None:
        # Both ascend. No post that arrived after one step's arrival lies under the next's position.
        self._arrivals: list[int] = []
        self._positions: list[int] = []
        self._known_below = 0

    async def learn(self, connection: Connection, watermark: int, last_arrival: int) -> None:
        """Call it before the watermark is given out, with one that has been read already."""
        since = self._known_below
        if last_arrival >= since and (
            found := await clock.late_since(connection, since, REACH, _MAX_ARRIVALS_PER_POLL)
        ):
            self.note(*found)
        self._known_below = watermark

    def note(self, arrival: int, position: int) -> None:
        """A post at this position, or above it, has arrived at this one or before it."""
        arrival |= _ROUNDING
        later = bisect_left(self._arrivals, arrival)
        if later < len(self._arrivals) and self._positions[later] <= position:
            return
        start, end = bisect_left(self._positions, position), bisect_right(self._arrivals, arrival)
        self._arrivals[start:end], self._positions[start:end] = [arrival], [position]
        if len(self._arrivals) > _MAX_STEPS:
            # Joins the two oldest.
            del self._arrivals[0], self._positions[1]

    def lowest(self, watermark: int, is_behind: bool) -> int:
        """Where a refresh from this watermark ends. A server that `is_behind` may lack arrivals."""
        step, limit = bisect_left(self._arrivals, watermark), max(0, watermark - REACH)
        if is_behind:
            return limit
        if step == len(self._arrivals):
            return watermark
        return min(watermark, max(limit, self._positions[step]))
