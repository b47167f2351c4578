"""A run's outcome, on the terminal and as JSON."""

from dataclasses import astuple, dataclass, field
from pathlib import Path

from pydantic import TypeAdapter
from rich import box
from rich.console import Console
from rich.table import Table

from fanfold_loadtest.check import CheckResult
from fanfold_loadtest.summary import Row, Spread, Summary

_PROBLEMS_SHOWN = 20
_COLUMNS = (
    *("offered/s", "achieved/s", "p50 ms", "p95 ms", "p99 ms", "max ms"),
    *("failed", "empty", "degraded", "not modified"),
)

# A fixed width, so that a log file or a narrow terminal loses no digits.
_console = Console(width=130, markup=False, highlight=False)


@dataclass
class Outcome:
    graph: str
    users: int
    follows: int
    celebrities: int
    posts: int
    seed: int
    import_seconds: float
    objective_ms: float | None = None
    check: CheckResult | None = None
    run: Summary | None = None
    problems: list[str] = field(default_factory=list)


def say(line: str) -> None:
    _console.print(line, soft_wrap=True)


def say_verdict(problems: list[str]) -> None:
    for problem in problems[:_PROBLEMS_SHOWN]:
        say(f"  {problem}")
    say("FAILED" if problems else "PASSED")


def publish(outcome: Outcome, path: Path) -> None:
    path.write_bytes(TypeAdapter(Outcome).dump_json(outcome, indent=2) + b"\n")
    if outcome.run:
        _show_run(outcome.run)
    say(f"The reports are in {path.parent}.")
    say_verdict(outcome.problems)


def _show_run(run: Summary) -> None:
    table = Table("call", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for column in _COLUMNS:
        table.add_column(column, justify="right")
    for kind, row in run.calls.items():
        table.add_row(kind, *_cells(row))
    table.add_section()
    table.add_row("all home-feed reads", *_cells(run.home_reads))
    table.add_row("all profile reads", *_cells(run.profile_reads))
    _console.print(table)
    say(f"Fan-out lag: {_tail(run.fanout_lag_seconds, 's')}.")
    say(f"The viral post was read {run.viral_read_rate:.0f} times a second.")
    say(f"Generator: {run.generator_cores:.2f} cores; sent late {_tail(run.send_delay_ms, 'ms')}.")


def _cells(row: Row) -> list[str]:
    latencies = [f"{ms:.1f}" for ms in astuple(row.latency_ms)] if row.latency_ms else ["-"] * 4
    counts = (row.failed, row.empty, row.degraded, row.not_modified)
    return [f"{row.offered_rate:.2f}", f"{row.achieved_rate:.2f}", *latencies, *map(str, counts)]


def _tail(spread: Spread | None, unit: str) -> str:
    if spread is None:
        return "no samples"
    return f"p50 {spread.p50:.2f}, p99 {spread.p99:.2f}, max {spread.max:.2f} {unit}"
