"""A chaos run's outcome, on the terminal and as JSON."""

from dataclasses import dataclass, field
from pathlib import Path

from pydantic import TypeAdapter

from fanfold_loadtest.chaos.event_ledger import Counts
from fanfold_loadtest.report import say, say_verdict

_ROW = "{:<18} {:>6} {:>9} {:>7} {:>12} {:>14}  {}"
HEADING = _ROW.format(
    "fault", "calls", "degraded", "down s", "recovered s", "items checked", "errors"
)


@dataclass
class Round:
    """The result of one fault. Both times count from its start, and are None if never reached."""

    fault: str
    calls: int = 0
    errors: dict[str, int] = field(default_factory=dict)
    degraded: int = 0
    down_seconds: float | None = None
    recovered_seconds: float | None = None
    items_checked: int = 0
    problems: list[str] = field(default_factory=list)

    def row(self) -> str:
        times = (self.down_seconds, self.recovered_seconds)
        errors = ", ".join(f"{count} {status}" for status, count in sorted(self.errors.items()))
        return _ROW.format(
            *(self.fault, self.calls, self.degraded),
            *("never" if seconds is None else f"{seconds:.1f}" for seconds in times),
            *(self.items_checked, errors or "none"),
        )


@dataclass
class Outcome:
    seed: int
    users: int
    follows: int
    posts: int
    rounds: list[Round]
    events: Counts
    consumer_resumes: int

    @property
    def problems(self) -> list[str]:
        return [f"{each.fault}: {problem}" for each in self.rounds for problem in each.problems]


def publish(outcome: Outcome, path: Path) -> None:
    path.write_bytes(TypeAdapter(Outcome).dump_json(outcome, indent=2) + b"\n")
    events = outcome.events
    say(
        f"{events.acknowledged_writes:,} writes were acknowledged, and a failover lost "
        f"{events.lost_writes:,} of them. The consumer got {events.events_of_writes:,} events of "
        f"writes, {events.other_events:,} of notifications and imports, and {events.repeats:,} "
        f"repeats. It resumed {outcome.consumer_resumes:,} times."
    )
    say(f"{outcome.posts:,} posts by {outcome.users} users. The report is {path}.")
    say_verdict(outcome.problems)
