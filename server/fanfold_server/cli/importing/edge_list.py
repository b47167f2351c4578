"""Reads `follower followee` rows from an edge list, as people and spreadsheets write them."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice

from fanfold_server.cli.importing.cells import (
    BLANKS,
    NOT_TEXT,
    SPREADSHEET_ERROR,
    BadQuotes,
    split_cells,
)
from fanfold_server.cli.importing.edge_layout import Hints, Layout, find_layout
from fanfold_server.cli.importing.lines import Line, UnreadableFile
from fanfold_server.cli.importing.rows import BadRow
from fanfold_server.model import MAX_ID_BYTES

HEAD_LINES = 100
MAX_LINES_PER_ROW = 50

_NO_CELLS = re.compile(r'(?:[ \t,;]|""(?!"))*+')
_SEPARATOR_LINE = re.compile(r"sep=.")
_PLAIN_ID = rf"([\w.:@+=/{{}}-]{{1,{MAX_ID_BYTES}}})"

Edge = tuple[str, str]
# The line's number and its cells.
EdgeRow = tuple[int, Sequence[str]]


class EdgeList:
    """Yields each row once, in order. If reading stops early, `failure` says why."""

    def __init__(self, lines: Iterator[Line], hints: Hints) -> None:
        self.comments = 0
        self.layout = Layout(BLANKS)
        self._hints = hints
        self.failure: UnreadableFile | None = None
        self._lines = self._until_failure(lines)
        self._read_ahead: deque[Line] = deque()

    def __iter__(self) -> Iterator[Edge | BadRow]:
        for row in self.rows():
            if isinstance(row, BadRow):
                yield row
            else:
                follower, followee = self.layout.columns
                yield row[1][follower], row[1][followee]

    def rows(self) -> Iterator[EdgeRow | BadRow]:
        try:
            head, last_comment = self._read_head()
            if not head:
                return
            layout = find_layout(head, last_comment, self._hints)
        except UnreadableFile as doubt:
            self.failure = self.failure or doubt
            return
        self.layout = layout
        self._read_ahead.extend(line for line in head if line[0] > layout.header_line)
        yield from self._rows(layout)

    def _until_failure(self, lines: Iterator[Line]) -> Iterator[Line]:
        try:
            for number, line in lines:
                yield number, line.rstrip("\r\n")
        except UnreadableFile as failure:
            self.failure = failure

    def _read_head(self) -> tuple[list[Line], str]:
        head: list[Line] = []
        last_comment = ""
        for number, line in self._lines:
            if self._has_cells(line):
                head.append((number, line))
                if len(head) == HEAD_LINES:
                    break
            elif not head and "#" in line:
                last_comment = line
        not_text = [number for number, line in head if NOT_TEXT.search(line)]
        if 2 * len(not_text) > len(head):
            raise UnreadableFile(f"line {not_text[0]} is not UTF-8 text; save the file as UTF-8")
        return head, last_comment

    def _has_cells(self, line: str) -> bool:
        start = line.lstrip(" \t")
        is_comment = start.startswith("#") and not SPREADSHEET_ERROR.match(start)
        if is_comment or _SEPARATOR_LINE.fullmatch(line):
            self.comments += 1
            return False
        return not _NO_CELLS.fullmatch(line)

    def _next_line(self) -> Line | None:
        return self._read_ahead.popleft() if self._read_ahead else next(self._lines, None)

    def _rows(self, layout: Layout) -> Iterator[EdgeRow | BadRow]:
        # Most files are all plain pairs, which one match both splits and checks.
        plain = re.compile(_PLAIN_ID + re.escape(layout.delimiter) + _PLAIN_ID, re.ASCII)
        may_be_plain = (
            layout.width == 2
            and layout.columns == (0, 1)
            and not re.fullmatch(_PLAIN_ID, layout.delimiter)
        )
        for number, line in iter(self._next_line, None):
            if may_be_plain and (match := plain.fullmatch(line)):
                if (edge := (match[1], match[2])) != layout.header:
                    yield number, edge
                continue
            # Files that were joined together repeat their byte-order mark and their header.
            line = line.removeprefix("\ufeff")
            if not self._has_cells(line):
                continue
            try:
                cells = self._cells(line, layout)
                if not layout.header or tuple(cells) != layout.header:
                    yield number, _checked(cells, layout, self._hints.kind.roles)
            except ValueError as problem:
                yield BadRow(number, str(problem))

    def _cells(self, line: str, layout: Layout) -> list[str]:
        try:
            return split_cells(line, layout.delimiter)
        except BadQuotes as error:
            if error.column in layout.columns or layout.width == 2 or not error.unclosed:
                raise
            return self._cells_over_lines(line, layout, error)

    def _cells_over_lines(self, line: str, layout: Layout, error: BadQuotes) -> list[str]:
        """Another column's quoted text may span lines. If it never ends, they stay rows."""
        following: list[Line] = []
        for number, more in islice(iter(self._next_line, None), MAX_LINES_PER_ROW - 1):
            following.append((number, more))
            line += "\n" + more
            if '"' in more:
                try:
                    return split_cells(line, layout.delimiter)
                except BadQuotes as still:
                    if not still.unclosed:
                        break
        self._read_ahead.extendleft(reversed(following))
        raise error


def _checked(cells: list[str], layout: Layout, roles: tuple[str, str]) -> list[str]:
    width = layout.width
    if width is not None and len(cells) > width:
        if layout.delimiter == BLANKS and cells[width].startswith("#"):
            cells = cells[:width]
        elif layout.delimiter == "\t" and width == 2:
            # Runs of tabs that line the columns up.
            cells = [cell for cell in cells if cell]
        if len(cells) > width:
            raise ValueError(f"expected {width} fields, found {len(cells)}")
    _check_id(cells, layout.columns[0], roles[0])
    _check_id(cells, layout.columns[1], roles[1])
    return cells


def _check_id(cells: list[str], column: int, role: str) -> None:
    if column >= len(cells) or not (user_id := cells[column]):
        raise ValueError(f"the {role} is missing")
    if found := NOT_TEXT.search(user_id):
        problem = "holds a NUL" if found[0] == "\0" else "is not UTF-8; save the file as UTF-8"
        raise ValueError(f"the {role} {problem}")
    if SPREADSHEET_ERROR.fullmatch(user_id):
        raise ValueError(f"the {role} is the spreadsheet error {user_id}")
    if len(user_id.encode()) > MAX_ID_BYTES:
        raise ValueError(f"the {role} is longer than {MAX_ID_BYTES} bytes")
