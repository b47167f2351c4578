"""Stops the calls to a service that keeps failing, and finds out by itself when it is back."""

import math
import time
from collections.abc import Callable
from enum import Enum, auto

import structlog

from fanfold_server.infra.telemetry import metrics

log = structlog.get_logger()


class Permit(Enum):
    ORDINARY = auto()
    TRIAL = auto()


class Breaker:
    """Opens after `failures` in a row. It then lets one trial through after each pause."""

    def __init__(
        self,
        service: str,
        failures: int,
        pause_seconds: float,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._service = service
        self._limit = failures
        self._pause_seconds = pause_seconds
        self._clock = clock
        self._failures = 0
        # When the next trial may start. None while the breaker is closed, and infinite during a
        # trial.
        self._trial_at: float | None = None
        self._is_open = metrics.BREAKER_OPEN.labels(service)
        self._is_open.set(0)

    @property
    def would_admit(self) -> bool:
        return self._trial_at is None or self._clock() >= self._trial_at

    def admit(self) -> Permit | None:
        """Every permit must come back through `succeeded` or `failed`."""
        if self._trial_at is None:
            return Permit.ORDINARY
        if not self.would_admit:
            return None
        self._trial_at = math.inf
        return Permit.TRIAL

    def succeeded(self, permit: Permit) -> None:
        if permit is Permit.TRIAL:
            self._trial_at = None
            self._is_open.set(0)
            log.info("circuit closed", service=self._service)
        self._failures = 0

    def failed(self, permit: Permit, cause: str) -> None:
        if permit is Permit.ORDINARY:
            self._failures += 1
            # A call that began before it opened must not move the trial.
            if self._trial_at is not None or self._failures < self._limit:
                return
            self._is_open.set(1)
            log.warning("circuit opened", service=self._service, cause=cause)
        self._trial_at = self._clock() + self._pause_seconds
