"""What the readers of every format yield."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from fanfold_server.cli.importing.kinds import Kind, vocabulary_of
from fanfold_server.cli.importing.state_names import State

FEED_TARGETS = "feed_id", "hashtag"
NULLS = frozenset(["", r"\N", "NULL", "null"])
# What a data frame writes for no value.
GAPS = frozenset(["None", "nan", "NaN", "NA", "N/A", "<NA>"])
_MOST_IGNORED = 50


@dataclass(frozen=True, slots=True)
class BadRow:
    line: int
    problem: str


@dataclass(frozen=True, slots=True)
class BrokenRow(BadRow):
    """A row that could not be split into cells, with the values that may be its ID."""

    kind: Kind
    ids: Sequence[str]


@dataclass
class Remark:
    """Something that the import did about a column, with the first row where it did so."""

    column: str
    problem: str
    line: int = 0
    rows: int = 0


# Compared by identity, so that it can key a cache.
@dataclass(frozen=True, eq=False)
class Shape:
    """Which of a row's cells holds each field."""

    kind: Kind
    names: Sequence[str]
    columns: Mapping[str, int]
    # The other columns that may bear on who sees the row, or on whether it counts.
    states: Mapping[int, State] = field(default_factory=dict)
    ignored: Sequence[str] = ()
    # The field that `--user` fills.
    given: str | None = None
    # JSON has a real null and is not saved by spreadsheets, so its strings are taken literally.
    is_json: bool = False
    # The kind of each feed, if no column has it.
    feed_kind: str | None = None
    # The columns that name a post's groups and are not read. Each has the column of IDs that makes
    # it spare, as `group_id` does `group`, if there is one.
    unread_groups: Mapping[int, int | None] = field(default_factory=dict)
    # In a file whose targets are both users and feeds, the shape of the rows that name a feed.
    for_feeds: "Shape | None" = None

    @property
    def vocabulary(self) -> Kind:
        return vocabulary_of(self.kind, of_feeds=names_feeds(self.columns))

    def of_row(self, cells: Sequence[str]) -> "Shape":
        feeds = self.for_feeds
        if not feeds or self.has(cells, "target_id"):
            return self
        return feeds if any(feeds.has(cells, it) for it in FEED_TARGETS) else self

    def has(self, cells: Sequence[str], field: str) -> bool:
        cell = cell_at(cells, self.columns.get(field))
        return bool(cell) if self.is_json else cell not in NULLS and cell not in GAPS


def cell_at(cells: Sequence[str], at: int | None) -> str:
    return cells[at] if at is not None and at < len(cells) else ""


def names_feeds(columns: Collection[str]) -> bool:
    """Whether a follow or a mute with these fields has a feed as its target."""
    return any(it in columns for it in FEED_TARGETS)


# A row's first line number, its shape and its cells. Empty cells at the end may be missing.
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
