"""What a run was asked for, and the figures that every measure shares."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

WORKLOADS = ("graph", "generated")
PAGE_SIZE = 20
BATCH_SIZE = 16
CALLS_IN_FLIGHT = 32
# For Fanfold's clients, and for the Go service that they are compared with.
CALLERS = 64
CHECKED_READERS = 3 * BATCH_SIZE
LIVE_POSTS_PER_SECOND = 10
# Of all posts: reposts and replies, in equal parts.
LINKED_SHARE = 0.2
FOLLOWERS_PER_POST = 200
P99_OBJECTIVE_MS = 120
LAYOUTS = ("zset", "packed")
# Between the generated celebrities' 1,500 followers and any other followed account's.
CELEBRITY_THRESHOLD = 1_000
# Saves loading time where only first pages are read. It is above 128, so that Redis encodes a
# shortened sorted set as it does a full one.
SHORT_TIMELINE = 160
# Of the generated workload, for a measure that loads its own data.
SMALL_SHARE = 0.3

_LEAST_TIME_SCALE = 0.05


@dataclass(frozen=True)
class Plan:
    measures: Collection[str]
    scale: float
    rounds: int
    graph: Path | None
    work_dir: Path
    reports: Path
    workloads: Collection[str] = WORKLOADS
    # The `fanfold` command of another version, to compare with.
    against: Path | None = None
    # The rows of the measure of writes. None means all of them.
    write_rows: Collection[str] | None = None

    def scaled(self, count: int, least: int) -> int:
        return max(least, round(count * self.scale))

    def in_steps(self, count: int, step: int) -> int:
        """Scaled to a multiple of `step`, so that no batch is short."""
        return step * max(1, round(count * self.scale / step))

    def seconds(self, at_full_size: float) -> float:
        return at_full_size * max(self.scale, _LEAST_TIME_SCALE)
