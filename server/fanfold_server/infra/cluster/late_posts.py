"""Tracks how far below its watermark a refresh must look for back-dated posts.

A post with a `create_time` gets its position from that time, which may be below the watermark. Its
*arrival* is the position of the write that created it. A refresh must give every post that arrived
from its watermark up.
"""

from bisect import bisect_left, bisect_right

from fanfold_server.infra.cluster import clock
from fanfold_server.infra.positions import SEQUENCE_BITS
from fanfold_server.infra.postgres.database import Connection

# The furthest back that a refresh looks: the promised 10 minutes, plus time to reach Postgres.
REACH = 630_000 << SEQUENCE_BITS
# Arrivals are rounded up to about a second, so this many steps cover over an hour of them.
_ROUNDING = (1024 << SEQUENCE_BITS) - 1
_MAX_STEPS = 4_096
_MAX_ARRIVALS_PER_POLL = 5_000


class LatePosts:
    def __init__(self) -> None:
        # Step i is (arrivals[i], positions[i]), and both lists ascend. Every post that arrived
        # after one step's arrival is at or above the next step's position.
        self._arrivals: list[int] = []
        self._positions: list[int] = []
        self._known_below = 0

    async def learn(self, connection: Connection, watermark: int, last_arrival: int) -> None:
        """Loads new arrivals.

        Call it after reading `watermark`, and before giving it to clients.
        """
        since = self._known_below
        if last_arrival >= since and (
            found := await clock.late_since(connection, since, REACH, _MAX_ARRIVALS_PER_POLL)
        ):
            self.note(*found)
        self._known_below = watermark

    def note(self, arrival: int, position: int) -> None:
        """Records that a post at or above `position` arrived at or before `arrival`."""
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
        """The position where a refresh from this watermark must stop.

        A server that `is_behind` the client's token may not know every arrival, so it looks all the
        way.
        """
        step, limit = bisect_left(self._arrivals, watermark), max(0, watermark - REACH)
        if is_behind:
            return limit
        if step == len(self._arrivals):
            return watermark
        return min(watermark, max(limit, self._positions[step]))
