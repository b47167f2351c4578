"""CPU time, user plus system, of the processes that serve an operation."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import psutil


class Cost(NamedTuple):
    """In microseconds."""

    server: float
    redis: float = 0
    postgres: float = 0

    @property
    def total(self) -> float:
        return sum(self)

    def each(self, earlier: "Cost", operations: float) -> "Cost":
        """What one operation cost, of those between the two readings."""
        return Cost(*((now - then) / operations for now, then in zip(self, earlier, strict=True)))


@dataclass(frozen=True)
class Meter:
    server_pid: int
    redis_pid: int | None = None
    postgres_pid: int | None = None
    # Postgres backends that serve somebody else.
    strangers: Collection[int] = ()

    def read(self) -> Cost:
        return Cost(*map(self._family_us, (self.server_pid, self.redis_pid, self.postgres_pid)))

    def _family_us(self, pid: int | None) -> float:
        if pid is None:
            return 0
        parent, seconds = psutil.Process(pid), 0.0
        for process in [parent, *parent.children(recursive=True)]:
            if process.pid not in self.strangers:
                with suppress(psutil.NoSuchProcess):
                    # With the time of children that have ended.
                    seconds += sum(process.cpu_times()[:4])
        return seconds * 1e6
