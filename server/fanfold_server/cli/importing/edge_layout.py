"""Works out an edge list's delimiter, header and columns from its first lines.

Where two readings are plausible it stops and names the option that decides, since a wrong guess
would store follows that nobody made.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

from fanfold_server.cli.importing.cells import BLANKS, BadQuotes, split_cells
from fanfold_server.cli.importing.kinds import FOLLOWS, Kind
from fanfold_server.cli.importing.lines import Line, UnreadableFile

DELIMITERS = {"tab": "\t", "comma": ",", "semicolon": ";", "space": BLANKS}
MAX_TITLE_LINES = 10

# The (follower, followee) column names, without any suffix such as "_id". Earlier pairs win.
_FOLLOWEES = ("followee", "followed", "following", "follows", "target", "leader", "friend")
_NAME_PAIRS = [
    *product(("follower", "user", "account"), _FOLLOWEES),
    *product(("follower",), ("user", "account")),
    *product(("source", "src", "from"), ("target", "dst", "dest", "destination", "to")),
    *product(("blocker", "user", "account"), ("blocked", "blockee")),
    *product(("muter", "user", "account"), ("muted", "mutee")),
]
_NAME = re.compile(r"(.+?)(?:user|node|account)?(id|uuid)?(?:name|handle)?")
_LIKE_A_NAME = re.compile(r".*(?:[_ ](?i:id)|[a-z]I[dD])")
_GENERATED_ID = re.compile(r"-?\d+|[\da-fA-F]{8}(?:-?[\da-fA-F]{4}){3}-?[\da-fA-F]{12}")

Columns = tuple[int, int]


@dataclass(frozen=True)
class Hints:
    """What the user said about the file. None leaves it to be worked out."""

    delimiter: str | None = None
    header: bool | None = None
    columns: Columns | None = None
    # Every column's field.
    names: tuple[str, ...] = ()
    kind: Kind = FOLLOWS


@dataclass(frozen=True)
class Layout:
    delimiter: str
    # Those of the follower and the followee, from 0.
    columns: Columns = (0, 1)
    # The most cells that a row may have; None allows any number.
    width: int | None = 2
    # This line and those above it hold no edges. 0 when there is no header.
    header_line: int = 0
    header: tuple[str, ...] = ()
    # Those of the columns, from the header or from a comment.
    names: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Reading:
    """The first lines, as one delimiter splits them."""

    delimiter: str
    rows: list[list[str]]
    # The index of a row whose column names are known ones.
    named_at: int | None
    usual_width: int
    misfits: int


def find_layout(head: Sequence[Line], last_comment: str, hints: Hints) -> Layout:
    """`head` has no comments or blank lines. `last_comment` is the one just above it, if any."""
    reading = _best_reading(head, hints)
    layout = Layout(reading.delimiter)
    at = None if hints.header is False else _header_index(head, reading, hints)
    if at is not None:
        header = reading.rows[at]
        layout = replace(layout, header_line=head[at][0], header=tuple(header))
    else:
        # Published graphs often name their columns in a comment.
        header = _cells_if_any(last_comment.lstrip("# \t"), reading.delimiter)
        if hints.header is False or len(header) != reading.usual_width:
            header = []

    layout = replace(layout, names=tuple(header))
    if hints.columns:
        return replace(layout, columns=hints.columns, width=len(hints.names) or None)
    if columns := named_columns(header):
        return replace(layout, columns=columns, width=len(header))
    if reading.usual_width > 2:
        raise UnreadableFile(
            f"the rows from line {head[0][0]} have {reading.usual_width} fields, and no known "
            f"header; say which hold the {' and the '.join(hints.kind.roles)}, as in --columns "
            "1,2, or name each, as in --columns user_id,target_id,create_time"
        )
    return layout


def _best_reading(head: Sequence[Line], hints: Hints) -> _Reading:
    if hints.delimiter:
        return _read(head, hints.delimiter)
    readings = [_read(head, delimiter) for delimiter in DELIMITERS.values()]
    readings = [reading for reading in readings if reading.usual_width]
    readings = [it for it in readings if it.usual_width == len(hints.names)] or readings
    if not readings:
        raise UnreadableFile(
            f"line {head[0][0]}: expected `{' '.join(hints.kind.roles)}`, but found no row of two "
            "fields; if they are not separated by spaces, tabs, commas or semicolons, give "
            "--delimiter"
        )

    def doubt(reading: _Reading) -> tuple[bool, int]:
        return reading.named_at is None, reading.misfits

    least = min(map(doubt, readings))
    best, *rivals = [reading for reading in readings if doubt(reading) == least]
    # Tabs are never part of an ID, and spaces often are.
    rivals = [
        rival
        for rival in rivals
        if best.delimiter != "\t"
        and best.named_at is None
        and not (rival.delimiter == BLANKS and best.usual_width == 2 < rival.usual_width)
    ]
    if rivals:
        names = {delimiter: name for name, delimiter in DELIMITERS.items()}
        raise UnreadableFile(
            f"line {head[0][0]}: the rows can be split in two ways; give "
            f"--delimiter {names[best.delimiter]} or --delimiter {names[rivals[0].delimiter]}"
        )
    return best


def _read(head: Sequence[Line], delimiter: str) -> _Reading:
    rows = [_cells_if_any(line, delimiter) for _, line in head]
    if delimiter == BLANKS:
        rows = [row[:2] if row[2:3] == ["#"] else row for row in rows]
    # In "a, b" the space is padding, and in "a," the comma marks a missing ID.
    widths = [
        0 if delimiter == BLANKS and _has_loose_punctuation(line) else len(row)
        for row, (_, line) in zip(rows, head, strict=True)
    ]
    for at, row in enumerate(rows[: MAX_TITLE_LINES + 1]):
        below = widths[at + 1 :]
        # A title such as "Export from shop to feed" holds known names too.
        is_sentence = delimiter == BLANKS and len(row) > 2 and len(row) not in below
        if widths[at] and named_columns(row) and not is_sentence:
            return _Reading(delimiter, rows, at, len(row), len(below) - below.count(len(row)))
    counts = Counter(width for width in widths if width >= 2)
    usual = min(counts, key=lambda width: (-counts[width], width), default=0)
    return _Reading(delimiter, rows, None, usual, len(rows) - counts[usual])


def _has_loose_punctuation(line: str) -> bool:
    return '"' not in line and bool(re.search(r"[,;][ \t]|[ \t][,;]", line))


def _cells_if_any(line: str, delimiter: str) -> list[str]:
    try:
        return split_cells(line, delimiter)
    except BadQuotes:
        return []


def named_columns(row: Sequence[str]) -> Columns | None:
    columns: dict[str, int] = {}
    for column, cell in enumerate(row):
        if name := _NAME.fullmatch(re.sub(r"[ _.:-]", "", cell[:64].lower())):
            stem, id_suffix = name.groups()
            # Of follower_name and follower_id, the second is meant.
            if id_suffix or stem not in columns:
                columns[stem] = column
    for follower, followee in _NAME_PAIRS:
        if follower in columns and followee in columns:
            return columns[follower], columns[followee]
    return None


def _header_index(head: Sequence[Line], reading: _Reading, hints: Hints) -> int | None:
    rows, named_at = reading.rows, reading.named_at
    full = [at for at, row in enumerate(rows) if len(row) == reading.usual_width]
    if hints.header:
        return named_at if named_at is not None else next(iter(full), 0)
    if not full:
        return None

    columns = hints.columns or (0, 1)
    first = full[0] if named_at is None else named_at
    below = [rows[at] for at in full if at > first]
    if named_at is None:
        in_doubt = _may_be_a_header(rows[first], below, columns)
    else:
        in_doubt = any(_may_be_an_edge(rows[at], below, columns) for at in full if at < first)
    if in_doubt:
        number, line = head[first]
        raise UnreadableFile(
            f"line {number} ({line[:80]}) may be a header or a {hints.kind.noun}; give --header "
            "to start below it, or --no-header to load every line"
        )
    return named_at


def _may_be_a_header(row: list[str], below: list[list[str]], columns: Columns) -> bool:
    ids = _pick(row, columns)
    return (
        _stands_out(row, below, columns)
        or any(cell.lower().removesuffix("_id") in ("follower", "followee") for cell in ids)
        or (len(ids) == 2 and all(map(_LIKE_A_NAME.fullmatch, ids)))
    )


def _may_be_an_edge(row: list[str], below: list[list[str]], columns: Columns) -> bool:
    return not any(" " in cell for cell in row) and not _stands_out(row, below, columns)


def _stands_out(row: list[str], below: list[list[str]], columns: Columns) -> bool:
    """The rows below hold numbers or UUIDs, a stray one apart, and this row holds words."""
    generated = sum(all(map(_GENERATED_ID.fullmatch, _pick(other, columns))) for other in below)
    is_words = not any(map(_GENERATED_ID.fullmatch, _pick(row, columns)))
    return is_words and generated > 0.9 * len(below)


def _pick(row: list[str], columns: Columns) -> list[str]:
    return [row[column] for column in columns if column < len(row)]
