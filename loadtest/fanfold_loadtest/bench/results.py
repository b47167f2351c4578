"""The figures of a run, printed as they arrive."""

import math
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple

from fanfold_loadtest.bench.cpu import Cost

Turn = Callable[[], Awaitable[Cost]]


class Figure(NamedTuple):
    """The median of its samples, and their range."""

    value: float
    low: float
    high: float
    unit: str

    @classmethod
    def of(cls, samples: Sequence[float], unit: str) -> "Figure":
        return cls(median(samples), min(samples), max(samples), unit)

    @classmethod
    def ratio(cls, above: Sequence[Cost], below: Sequence[Cost]) -> "Figure":
        """Round by round, so that the machine's drift cancels."""
        return cls.of(
            [one.total / other.total for one, other in zip(above, below, strict=True)], "x"
        )

    def __str__(self) -> str:
        spread = f" ({short(self.low)} to {short(self.high)})" if self.low < self.high else ""
        return f"{short(self.value)}{'' if self.unit == 'x' else ' '}{self.unit}{spread}"


@dataclass
class Results:
    """Of one workload."""

    figures: dict[str, Figure] = field(default_factory=dict)
    data: dict[str, int] = field(default_factory=dict)
    # By measure, the reason.
    skipped: dict[str, str] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)
    wrong_pages: dict[str, str] = field(default_factory=dict)

    def add(self, name: str, unit: str, *samples: float) -> None:
        self._keep(name, Figure.of(samples, unit))

    def add_cost(self, name: str, rounds: Sequence[Cost], *processes: str) -> None:
        """`processes` are Fanfold's own parts of the cost: by default, the server."""
        self.add(f"{name}_us", "µs", *(cost.total for cost in rounds))
        for part in (*(processes or ["server"]), "redis", "postgres"):
            self.add(f"{name}_{part}_us", "µs", *(getattr(cost, part) for cost in rounds))

    def add_ratio(self, name: str, above: Sequence[Cost], below: Sequence[Cost]) -> None:
        self._keep(name, Figure.ratio(above, below))

    def _keep(self, name: str, figure: Figure) -> None:
        self.figures[name] = figure
        print(f"  {name}: {figure}", flush=True)


@dataclass
class Run:
    workloads: dict[str, Results]
    machine: dict[str, object] = field(default_factory=dict)

    @property
    def exit_status(self) -> int:
        """A missed target is a finding, not a failure."""
        if any(results.wrong_pages for results in self.workloads.values()):
            return 1
        return 2 if any(results.failed for results in self.workloads.values()) else 0


async def interleave(turns: Mapping[str, Turn], rounds: int) -> dict[str, list[Cost]]:
    costs: dict[str, list[Cost]] = {name: [] for name in turns}
    for number in range(1, rounds + 1):
        for name, turn in turns.items():
            costs[name].append(await turn())
        latest = ", ".join(f"{name} {short(taken[-1].total)}" for name, taken in costs.items())
        print(f"  round {number}, in µs: {latest}", flush=True)
    return costs


def short(value: float) -> str:
    return f"{value:,.0f}" if math.fabs(value) >= 100 else f"{value:.3g}"
