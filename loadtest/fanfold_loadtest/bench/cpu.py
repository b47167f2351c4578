"""CPU time, user plus system, of the processes that serve an operation."""

import ctypes
import time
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
    worker: float = 0

    @property
    def total(self) -> float:
        return sum(self)

    def each(self, earlier: "Cost", operations: float) -> "Cost":
        """What one operation cost, of those between the two readings."""
        return Cost(*((now - then) / operations for now, then in zip(self, earlier, strict=True)))


@dataclass(frozen=True)
class Meter:
    server_pid: int | None
    redis_pid: int | None = None
    postgres_pid: int | None = None
    # Postgres backends that serve somebody else.
    strangers: Collection[int] = ()
    worker_pid: int | None = None

    def read(self) -> Cost:
        pids = self.server_pid, self.redis_pid, self.postgres_pid, self.worker_pid
        return Cost(*map(self._family_us, pids))

    def _family_us(self, pid: int | None) -> float:
        if pid is None:
            return 0
        parent = psutil.Process(pid)
        seconds = _seconds(parent)
        for process in parent.children(recursive=True):
            if process.pid not in self.strangers:
                with suppress(psutil.NoSuchProcess):
                    seconds += _seconds(process)
        return seconds * 1e6


def _seconds(process: psutil.Process) -> float:
    """With the time of its children that have ended."""
    times = process.cpu_times()
    return _own_seconds(process.pid) + times.children_user + times.children_system


def _own_seconds(pid: int) -> float:
    """psutil counts in ticks of 10 ms, by which a few short calls would cost nothing."""
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)):
        raise psutil.NoSuchProcess(pid)
    try:
        return time.clock_gettime(clock.value)
    except OSError:
        raise psutil.NoSuchProcess(pid) from None
