"""Works out a CSV file's delimiter and header from its first lines.

Where two readings are plausible it stops and names the option that decides.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from fanfold_server.cli.importing import feed_targets, pairs
from fanfold_server.cli.importing.cells import EDGE_COMMENT, TABLE_COMMENT, Splitter
from fanfold_server.cli.importing.hints import BLANKS, DELIMITERS, Hints
from fanfold_server.cli.importing.kinds import Kind
from fanfold_server.cli.importing.lines import Line, UnreadableFile
from fanfold_server.cli.importing.names import plain_name, shown
from fanfold_server.cli.importing.shapes import is_known, known_as

_MOST_TITLES = 20
_LIKE_A_NAME = re.compile(r"(?:.*[_ ])?(?i:id)(?:[_ ]?[12ab])?|.*[a-z]I[dD]")
_LIKE_AN_ID = re.compile(r"(?!#)\S*[^\s:]")
_GENERATED_ID = re.compile(
    r"-?\d+|[\da-fA-F]{24}|[\da-fA-F]{8}(?:-?[\da-fA-F]{4}){3}-?[\da-fA-F]{12}"
)
_TITLE_WORDS = frozenset(["export", "follows", "followers", "blocks", "mutes", "graph", "edges"])


class _Row(NamedTuple):
    line: int
    # The cells, stripped of spaces, and without any empty cells at the end of the row.
    cells: list[str]
    # The number of cells, counting the empty ones at the end.
    width: int


@dataclass(frozen=True)
class Layout:
    delimiter: str
    # The columns' names, if the file has them.
    header: Sequence[str] = ()
    # This line and those above it hold no records. 0 when there is no header.
    header_line: int = 0
    # How many cells most rows have, with and without the empty ones at their end.
    padded_width: int = 0
    width: int = 0
    sample: Sequence[Sequence[str]] = ()


class _Reading:
    """The file's first lines, as they look when they are split at one candidate delimiter."""

    def __init__(self, head: Sequence[Line], delimiter: str, kind: Kind, hints: Hints) -> None:
        self.delimiter, self.kind, self.hints = delimiter, kind, hints
        self.rows = _rows(head, delimiter, kind)
        # A line such as "a, b" does not count as split by spaces: its delimiter is the comma.
        loose = {n for n, line in head if delimiter == BLANKS and _has_loose_punctuation(line)}
        widths = [0 if row.line in loose else len(row.cells) for row in self.rows]
        least = 1 if hints.user or len(hints.names) == 1 or not kind.is_pair else 2
        counts = Counter(width for width in widths if width >= least)
        self.width = min(counts, key=lambda width: (-counts[width], width), default=0)
        self.misfits = len(widths) - counts[self.width]
        scores = {
            at: self.score(row.cells)
            for at, row in enumerate(self.rows[:_MOST_TITLES])
            # A title such as "Export from shop to feed" holds known names too.
            if widths[at]
            and (delimiter != BLANKS or widths[at] < 3 or widths[at] in widths[at + 1 :])
        }
        self.named_at = max(scores, key=scores.__getitem__, default=0)
        # Whether the likeliest header names every required field, and how many known names it has.
        self.is_named, self.known = scores.get(self.named_at, (False, 0))

    def score(self, cells: Sequence[str]) -> tuple[bool, int]:
        kind, names = self.kind, known_as(cells, self.hints)
        if not (known := sum(is_known(kind, name) for name in names)):
            return False, 0
        if kind.is_pair:
            with suppress(ValueError):
                if feed_targets.user_and_feed(kind, names, self.hints):
                    return True, known
                one = self.hints.user and pairs.other_user(kind, names)
                return bool(one or pairs.named_pair(kind, names)), known
            return known > 1, known
        fields = {kind.fields.get(plain_name(name)) for name in names}
        return fields >= set(kind.required) - {kind.owner if self.hints.user else ""}, known

    def layout(self, header_at: int | None, names: Sequence[str] = ()) -> Layout:
        body = self.rows if header_at is None else self.rows[header_at + 1 :]
        usual = Counter(row.width for row in body)
        padded = min(usual, key=lambda width: (-usual[width], width), default=0)
        line, sample = 0, [row.cells for row in body]
        if header_at is not None:
            line, names, width = self.rows[header_at]
            # Allow rows wider than the header only if all rows, or at least three, are so.
            padded = max(width, padded if usual[padded] == len(body) or usual[padded] > 2 else 0)
        return Layout(self.delimiter, names, line, padded, self.width, sample)


def find_layout(head: Sequence[Line], last_comment: str, kind: Kind, hints: Hints) -> Layout | None:
    """Returns None if there are no rows. `last_comment` is the comment just above `head`."""
    delimiters = [it for it in DELIMITERS.values() if kind.is_pair or it != BLANKS]
    readings = [_Reading(head, it, kind, hints) for it in hints.delimiter or delimiters]
    if not all(reading.rows for reading in readings):
        return None
    reading = _best(readings, head[0][0], kind, hints)
    if hints.header is False:
        return reading.layout(None)
    if (at := _header_index(reading)) is not None:
        return reading.layout(at)
    # Published graphs often name their columns in a comment.
    for row in _rows([(0, last_comment.lstrip("#% \t"))], reading.delimiter, kind):
        if len(row.cells) == reading.width and reading.score(row.cells)[0]:
            return reading.layout(None, row.cells)
    return reading.layout(None)


def _rows(head: Sequence[Line], delimiter: str, kind: Kind) -> list[_Row]:
    comment = EDGE_COMMENT if kind.is_pair else TABLE_COMMENT
    splitter = Splitter(delimiter, comment, is_padded=True, spans_lines=not kind.is_pair)
    rows: list[_Row] = []
    for number, _, split in splitter.split(iter(head)):
        cells = [cell.strip() for cell in split] if isinstance(split, list) else []
        if delimiter == BLANKS and cells[2:3] == ["#"]:
            del cells[2:]
        width = len(cells)
        while cells and not cells[-1]:
            cells.pop()
        # Drop the empty cells left by tabs that only align two columns. If the first cell is empty,
        # it is a data frame's unnamed index column, so keep them.
        first = rows[0].cells if rows else cells
        if delimiter == "\t" and kind.is_pair and sum(map(bool, first)) == 2 and first[0]:
            cells = [cell for cell in cells if cell]
        if cells or not isinstance(split, list):
            rows.append(_Row(number, cells, width))
    return rows


def _has_loose_punctuation(line: str) -> bool:
    return '"' not in line and bool(re.search(r"[,;|][ \t]|[ \t][,;|]", line))


def _best(readings: Sequence[_Reading], line: int, kind: Kind, hints: Hints) -> _Reading:
    def is_split(reading: _Reading) -> bool:
        return any(row.width > 1 for row in reading.rows) and reading.delimiter != BLANKS

    if count := len(hints.names):
        fits = [it for it in readings if any(_fits(row, count) for row in it.rows)]
        # A delimiter that the file never uses makes every line one cell, which proves nothing.
        if not fits or (count == 1 and any(is_split(it) and it.width > 1 for it in readings)):
            raise UnreadableFile(
                f"--columns names {count} columns, but the rows have another number"
            )
        readings = fits
    if hints.header is not False:
        named = max(readings, key=lambda it: (it.is_named, it.known, is_split(it)))
        # A header of one column, or one with a name such as "Account address".
        if named.is_named or (named.known and (not kind.is_pair or _is_one_sided(named))):
            return named
    if count:
        return min(
            readings, key=lambda it: (-sum(_fits(row, count) for row in it.rows), not is_split(it))
        )
    usable = [it for it in readings if it.width > 1] or [it for it in readings if it.width]
    if not kind.is_pair or hints.delimiter:
        return (usable or readings)[0]
    if not usable:
        raise UnreadableFile(
            f"line {line}: expected `{' '.join(kind.roles)}`, but found no row of two fields; if "
            f"these are one account's, say whose {kind.name} they are with --user ID, and if "
            "something other than a space, a tab, a comma, a semicolon or a bar separates two "
            "users, give --delimiter"
        )
    least = min(it.misfits for it in usable)
    best, *rivals = [it for it in usable if it.misfits == least]
    for rival in rivals:
        # Tabs are never part of an ID, but spaces often are, and so is the bar in auth0|123.
        is_likelier = rival.delimiter == BLANKS and best.width == 2 < rival.width
        if best.delimiter == "|" and best.width > 2 == rival.width:
            return rival
        if best.width > 1 and best.delimiter != "\t" and rival.delimiter != "|" and not is_likelier:
            names = {delimiter: name for name, delimiter in DELIMITERS.items()}
            raise UnreadableFile(
                f"line {line}: the rows can be split at each {names[best.delimiter]} or at each "
                f"{names[rival.delimiter]}; say which with --delimiter"
            )
    return best


def _fits(row: _Row, count: int) -> bool:
    return len(row.cells) <= count <= row.width


def _is_one_sided(reading: _Reading) -> bool:
    """Whether the header names just one user, in words that could not be an ID."""
    cells = reading.rows[reading.named_at].cells
    return reading.named_at == 0 and any(
        pairs.names_a_user(it) and (" " in it or "follow" in it.lower()) for it in cells
    )


def _header_index(reading: _Reading) -> int | None:
    kind, hints, rows = reading.kind, reading.hints, reading.rows
    count = len(hints.names)
    is_named = reading.is_named or (reading.known and not (kind.is_pair or count))
    if is_named or (count and reading.known >= min(2, count) and not _has_data(reading)):
        if not hints.header:
            _refuse_rows_above(reading)
        return reading.named_at
    full = [at for at, row in enumerate(rows) if len(row.cells) == (count or reading.width)]
    first = next(iter(full), 0)
    if hints.header or (kind.is_pair and _is_one_sided(reading)):
        return first if hints.header else 0
    cells, below = rows[first].cells, [rows[at].cells for at in full[1:]]
    if not kind.is_pair:
        in_doubt = count and any(plain_name(cell) in kind.fields for cell in cells)
    elif (
        not (hints.pair or count)
        and (pair := pairs.numbered_pair(cells))
        and _stands_out(cells, below, pair)
    ):
        return first
    else:
        in_doubt = _may_be_a_header(reading, cells, below)
    if in_doubt:
        to_say = " and --columns to say which user is which" * (not hints.pair and not count)
        raise UnreadableFile(
            f"line {rows[first].line} ({shown(reading.delimiter.join(cells))}) may be a header "
            f"or a {kind.noun}; if it is a header or a title, give --header{to_say}, and if it is "
            f"a {kind.noun}, give --no-header"
        )
    return None


def _has_data(reading: _Reading) -> bool:
    """Whether the supposed header is data, as `7,user,private` is despite its known names."""
    return any(map(_GENERATED_ID.fullmatch, reading.rows[reading.named_at].cells))


def _refuse_rows_above(reading: _Reading) -> None:
    """Stops if a row above the header looks like data.

    Sorting a file moves its header down, and the rows above it must not be skipped as titles.
    """
    kind, at = reading.kind, reading.named_at
    header, below = reading.rows[at], [row.cells for row in reading.rows[at + 1 :]]
    names = reading.hints.names or known_as(header.cells, reading.hints)
    ids = [
        column
        for column, name in enumerate(names)
        if (kind.is_pair and pairs.names_a_user(name))
        or kind.fields.get(plain_name(name)) in set(kind.required) - {"create_time"}
    ]
    for row in reading.rows[:at]:
        picked = _pick(row.cells, ids)
        if (
            _fits(row, len(header.cells))
            and len(picked) == len(ids)
            and all(map(_LIKE_AN_ID.fullmatch, picked))
            and not _stands_out(row.cells, below, ids)
        ):
            raise UnreadableFile(
                f"line {row.line} may be a title or a {kind.noun}; if it is a title, give --header"
                f"; if line {header.line} is the header, move it to the top, and if the file has "
                "none, give --no-header"
            )


def _may_be_a_header(reading: _Reading, row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    users = [at for at, name in enumerate(reading.hints.names) if pairs.names_a_user(name)]
    columns = reading.hints.pair or users or (0, 1)
    ids = _pick(row, columns)
    others = {cell for other in below for cell in _pick(other, columns)}
    # A user may be called "admin" or "friend", but such an ID probably occurs in other rows too.
    words = [cell for cell in ids if cell not in others]

    def has_only(test: Callable[[str], bool]) -> bool:
        return bool(others) and all(map(test, ids)) and not any(map(test, others))

    return bool(words) and (
        _stands_out(row, below, columns)
        or any(is_known(reading.kind, it) or plain_name(it) in _TITLE_WORDS for it in words)
        or all(map(_LIKE_A_NAME.fullmatch, ids))
        or has_only(lambda cell: " " in cell)
        or has_only(lambda cell: cell[:1].isupper())
    )


def _stands_out(row: Sequence[str], below: Sequence[Sequence[str]], columns: Sequence[int]) -> bool:
    """Whether this row holds words, while over 90% of those below hold numbers, UUIDs or emails."""

    def is_generated(cell: str) -> bool:
        return "@" in cell or bool(_GENERATED_ID.fullmatch(cell))

    generated = sum(all(map(is_generated, _pick(other, columns))) for other in below)
    return not any(map(is_generated, _pick(row, columns))) and generated > 0.9 * len(below)


def _pick(row: Sequence[str], columns: Sequence[int]) -> list[str]:
    return [row[column] for column in columns if column < len(row)]
