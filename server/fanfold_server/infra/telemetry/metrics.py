"""What a process measures about itself. docs/reference.md describes each metric."""

import itertools
import time
from collections import defaultdict
from collections.abc import Callable
from contextvars import ContextVar, copy_context

from prometheus_client import Counter, Gauge, Histogram

# Each objective is a bucket's bound, so an alert needs no interpolation.
_CALL_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.04, 0.06, 0.12, 0.25, 0.5, 1, 2.5, 10)
_STAGE_BUCKETS = (0.00005, 0.0001, 0.00025, 0.0005, *_CALL_BUCKETS)
_LAG_BUCKETS = (0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120, 600)
# A prime, so that it does not keep step with batches.
_TIMED_ONE_IN = 17


class Tally:
    """A counter for the read path, where the library's lock would cost more than the event."""

    def __init__(self, name: str, description: str, *labels: str) -> None:
        self._counter = Counter(name, description, labels)
        self.counts: defaultdict[tuple[str, ...], int] = defaultdict(int)

    def flush(self) -> None:
        for labels, count in self.counts.items():
            self._counter.labels(*labels).inc(count)
        self.counts.clear()


def _shared_gauge(name: str, description: str, *labels: str) -> Gauge:
    return Gauge(name, description, labels, multiprocess_mode="livemostrecent")


RPC_SECONDS = Histogram("fanfold_rpc_seconds", "Unary calls", ["method"], buckets=_CALL_BUCKETS)
RPC_ERRORS = Counter("fanfold_rpc_errors", "Failed calls and parts of batches", ["method", "code"])
STAGE_SECONDS = Histogram(
    "fanfold_stage_seconds", "Stages of sampled home reads", ["stage"], buckets=_STAGE_BUCKETS
)
OUTBOXES_PER_READ = Histogram(
    "fanfold_outboxes_per_read", "In sampled home reads", buckets=(0, 1, 2, 5, 10, 20, 29, 30, 100)
)
FANOUT_LAG_SECONDS = Histogram(
    "fanfold_fanout_lag_seconds", "From a post to its last timeline", ["lane"], buckets=_LAG_BUCKETS
)
SERVICE_SECONDS = Histogram(
    "fanfold_service_seconds", "Calls to the ranker and for ads", ["service"], buckets=_CALL_BUCKETS
)
BREAKER_OPEN = Gauge(
    "fanfold_breaker_open", "1 while calls are held back", ["service"], multiprocess_mode="livemax"
)
FAILOVERS = Counter("fanfold_redis_failovers", "Redis primaries found to be behind")
DELIVERY_FAILURES = Counter("fanfold_delivery_failures", "Failed sends of events", ["destination"])
PENDING_JOBS = _shared_gauge("fanfold_pending_jobs", "Unfinished jobs", "lane")
OLDEST_JOB_SECONDS = _shared_gauge("fanfold_oldest_job_seconds", "The oldest of those", "lane")
DEAD_LETTERS = _shared_gauge("fanfold_set_aside_jobs", "Jobs that are no longer tried")
BACKPRESSURE_THRESHOLD = _shared_gauge("fanfold_relief_threshold", "The lowered threshold, or 0")
REDIS_MEMORY = _shared_gauge("fanfold_redis_memory_ratio", "Of the fullest node's limit", "role")
DELIVERY_LAG_SECONDS = _shared_gauge(
    "fanfold_delivery_lag_seconds", "The oldest event that is still to be sent", "destination"
)
NOTIFICATION_LAG_SECONDS = _shared_gauge(
    "fanfold_notification_lag_seconds", "The oldest write whose notifications are still to be made"
)

_TALLIES = (
    Tally("fanfold_cache_lookups", "Keys looked for", "cache", "result"),
    Tally("fanfold_dropped_entries", "Entries that were passed over", "reason"),
    Tally("fanfold_degraded_replies", "Home pages that lacked something", "reason"),
)
LOOKUPS, DROPS, DEGRADED = (tally.counts for tally in _TALLIES)

# In a traced call: takes a stage's name, and its start and end in Unix nanoseconds.
stage_tracer: ContextVar[Callable[[str, int, int], None] | None] = ContextVar(
    "stage_tracer", default=None
)


class RunningTotals:
    """Counts the look-ups of a cache that keeps its own totals."""

    def __init__(self, cache: str) -> None:
        self._cache = cache
        self._hits = self._misses = 0

    def note(self, hits: int, misses: int) -> None:
        LOOKUPS[self._cache, "hit"] += hits - self._hits
        LOOKUPS[self._cache, "miss"] += misses - self._misses
        self._hits, self._misses = hits, misses


async def flush() -> None:
    for tally in _TALLIES:
        tally.flush()


def count_lookups(cache: str, hits: int, asked: int) -> None:
    LOOKUPS[cache, "hit"] += hits
    LOOKUPS[cache, "miss"] += asked - hits


class Stopwatch:
    def __init__(self) -> None:
        self._lap_start = time.time_ns()
        # Laps are taken in a batch's task, and belong to the trace of the call.
        self._context = copy_context()

    def lap(self, stage: str) -> None:
        start, self._lap_start = self._lap_start, time.time_ns()
        STAGE_SECONDS.labels(stage).observe((self._lap_start - start) / 1e9)
        if trace := self._context.get(stage_tracer):
            self._context.run(trace, stage, start, self._lap_start)

    def gathered(self, outboxes: int) -> None:
        OUTBOXES_PER_READ.observe(outboxes)
        self.lap("gather")


_turns = itertools.cycle(range(_TIMED_ONE_IN))


def stopwatch() -> Stopwatch | None:
    """A stopwatch for a sample of the reads, and for every traced one. None for the rest."""
    return Stopwatch() if not next(_turns) or stage_tracer.get() else None
