"""What the readers of every format yield."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from fanfold_server.cli.importing.kinds import Kind

_MOST_IGNORED = 50


@dataclass(frozen=True, slots=True)
class BadRow:
    line: int
    problem: str


class Reading(Enum):
    # A cell may spell NULL, or have been spoilt by a spreadsheet.
    CELLS = auto()
    # JSON has a null of its own, so every string means what it says.
    JSON = auto()
    # Any edge list with two IDs to a row loads, whatever else its rows hold.
    LENIENT = auto()


@dataclass
class Doubt:
    """A column whose rows loaded in spite of it, with the first of those."""

    column: str
    problem: str
    line: int = 0
    rows: int = 0


# Compared by identity, so that it can key a cache.
@dataclass(frozen=True, eq=False)
class Shape:
    """Which of a row's cells holds each field."""

    kind: Kind
    columns: dict[str, int]
    names: Sequence[str]
    reading: Reading = Reading.CELLS

    @property
    def ignored(self) -> list[str]:
        used = set(self.columns.values())
        return [name for at, name in enumerate(self.names) if at not in used and name.strip("- ")]


# The line that it starts on, and its cells. Empty ones may be missing from the end.
Row = tuple[int, Shape, Sequence[str]]


@dataclass
class Skipped:
    """The parts of a file that hold no records."""

    comments: int = 0
    header_line: int | None = None
    ignored_columns: list[str] = field(default_factory=list)

    def ignore(self, shape: Shape) -> None:
        names = dict.fromkeys([*self.ignored_columns, *(name[:64] for name in shape.ignored)])
        self.ignored_columns = list(names)[:_MOST_IGNORED]
