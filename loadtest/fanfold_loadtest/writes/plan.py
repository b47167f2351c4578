"""What a run was asked for."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Plan:
    rows: Collection[str]
    # The `fanfold` command of the other version.
    against: Path
    scale: float
    rounds: int
    # How many live timelines take the deliveries.
    timelines: int
    reports: Path

    def scaled(self, count: int, step: int = 1) -> int:
        """A multiple of `step`, so that no batch is short."""
        return step * max(1, round(count * self.scale / step))
