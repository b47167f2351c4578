"""Reads rows of any kind from CSV. A bare edge list is CSV with no header."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

from fanfold_server.cli.importing.cells import EDGE_COMMENT, TABLE_COMMENT, Splitter
from fanfold_server.cli.importing.hints import BLANKS, Hints
from fanfold_server.cli.importing.ids import refuse_rounded_column
from fanfold_server.cli.importing.kinds import POSTS, Kind
from fanfold_server.cli.importing.layout import Layout, find_layout
from fanfold_server.cli.importing.lines import NOT_TEXT, Line, UnreadableFile
from fanfold_server.cli.importing.meanings import ALARMING_WORDS, keyword
from fanfold_server.cli.importing.names import plain_name
from fanfold_server.cli.importing.rows import FEED_TARGETS, BadRow, BrokenRow, Row, Shape, Skipped
from fanfold_server.cli.importing.shapes import shape_of
from fanfold_server.cli.importing.state_names import Form

_HEAD_LINES = 100
_PADDING = " \t\u00a0"
_NO_CELLS = re.compile(r'(?:[\s,;|]|""(?!"))*+')
_ESCAPE = re.compile(r"\\[\\nrt]")
_MOST_SHIFTS = 5


def table_rows(
    lines: Iterator[Line], kind: Kind, hints: Hints, skipped: Skipped
) -> Iterator[Row | BadRow]:
    comment = EDGE_COMMENT if kind.is_pair else TABLE_COMMENT
    head, last_comment, rest = _read_head(lines, comment, skipped)
    if head and (layout := find_layout(head, last_comment, kind, hints)):
        shape = _shape(layout, kind, hints)
        skipped.header_line = layout.header_line or None
        skipped.ignore(shape)
        if not hints.keep_ids:
            refuse_rounded_column(shape, layout.sample)
        # A space after each of the header's delimiters is layout, in a post's text too.
        header, delimiter = dict(head).get(layout.header_line, ""), layout.delimiter
        is_padded = 0 < header.count(delimiter) == header.count(f"{delimiter} ")
        # A row that starts with a topic is no comment.
        if 0 in map((shape.for_feeds or shape).columns.get, FEED_TARGETS):
            comment = TABLE_COMMENT
        splitter = Splitter(
            delimiter,
            comment,
            is_padded=is_padded or "text" not in shape.columns,
            spans_lines=_spans_lines(shape),
        )
        body = chain((line for line in head if line[0] > layout.header_line), rest)
        try:
            yield from _rows(splitter, body, layout, shape, hints)
        finally:
            skipped.comments += splitter.comments
    # Raises the error that interrupted the reading of the first lines, if there was one.
    next(rest, None)


def _read_head(
    lines: Iterator[Line], comment: re.Pattern[str], skipped: Skipped
) -> tuple[list[Line], str, Iterator[Line]]:
    """Returns the first lines of rows, the comment just above them, and the remaining lines."""
    head: list[Line] = []
    last_comment = ""
    try:
        for number, line in lines:
            if head or not (comment.match(line) or _NO_CELLS.fullmatch(line)):
                head.append((number, line))
                if len(head) == _HEAD_LINES:
                    break
            elif comment.match(line):
                skipped.comments += 1
                last_comment = line
    except UnreadableFile as failure:
        lines = _failing(failure)
    not_text = [number for number, line in head if NOT_TEXT.search(line)]
    if not_text and not_text[0] == head[0][0] and 2 * len(not_text) > len(head):
        raise UnreadableFile(f"line {not_text[0]} is not UTF-8 text; save the file as UTF-8 CSV")
    return head, last_comment, lines


def _failing(failure: UnreadableFile) -> Iterator[Line]:
    """Raises the error only when it is reached, so that the rows above it still load."""
    yield from ()
    raise failure


def _shape(layout: Layout, kind: Kind, hints: Hints) -> Shape:
    names = list(hints.names or layout.header)
    if hints.pair:
        names += [""] * (max(layout.width, max(hints.pair) + 1) - len(names))
    elif not names and kind.is_pair and layout.width <= (1 if hints.user else 2):
        names = [kind.roles[1]] if hints.user else list(kind.roles)
    elif not names:
        raise UnreadableFile(
            f"no header was found, and the rows have {layout.width} fields; name each in its order "
            f"with --columns, from {', '.join(kind.aliases)} and status, or a dash to skip it"
        )
    try:
        return shape_of(kind, names, hints)
    except ValueError as problem:
        where = f"line {layout.header_line}: " if layout.header_line else ""
        raise UnreadableFile(f"{where}{problem}") from None


def _spans_lines(shape: Shape) -> bool:
    """Whether a cell may hold a line break, as a text, a payload or an unread column may."""
    read = sum(state.form is not Form.OTHER for state in shape.states.values())
    has_text = shape.kind is POSTS or not shape.columns.keys().isdisjoint(["payload", "reason"])
    return has_text or len(shape.names) > len(shape.columns) + read


def _rows(
    splitter: Splitter, lines: Iterator[Line], layout: Layout, shape: Shape, hints: Hints
) -> Iterator[Row | BadRow]:
    kind, width, header = shape.kind, len(shape.names), list(layout.header)
    # By shape, the columns that hold states.
    states = {
        it: [at for at, state in it.states.items() if state.form is not Form.OTHER]
        for it in (shape, shape.for_feeds or shape)
    }
    # In a longer row, a stray delimiter may have moved a cell into the wrong column.
    most = max(width, layout.padded_width)
    text_at, is_pair, header_names = shape.columns.get("text"), kind.is_pair, set(header) - {""}
    for number, line, raw in splitter.split(lines):
        if not isinstance(raw, list):
            if _spans_lines(shape):
                # After a stray quote, the start of the next row is a guess. A wrong guess would
                # load a post's text as rows.
                raise UnreadableFile(f"the row on line {number} has a stray quote: {raw}")
            pieces = [cell.strip() for cell in line.replace('"', "").split(layout.delimiter)]
            ids = _possible_ids(pieces, shape) if states[shape] else ()
            yield BrokenRow(number, str(raw), kind, ids)
            continue
        cells = [cell.strip(_PADDING) for cell in raw]
        if is_pair and cells != raw and '"' in line:
            cells = [_as_quoted(cell, line) for cell in raw]
        if not any(cells) or (cells[0] in header_names and _repeats(number, cells, header)):
            continue
        if len(cells) != width:
            if _NO_CELLS.fullmatch(line):
                continue
            cells = _without_layout(cells, layout.delimiter, width) if is_pair else cells
            extra = [keyword(cell) for cell in cells[width:] if cell]
            read = states[shape.of_row(cells)]
            is_long = extra and (read or not hints.pair or not ALARMING_WORDS.isdisjoint(extra))
            # A row with fewer cells was cut short, and may have lost a state such as `private`.
            last = max([*read, *(() if is_pair else shape.columns.values())], default=-1)
            if is_long or len(cells) <= last or (read and len(cells) > most):
                problem = f"expected {width} fields, found {len(cells)}"
                ids = _possible_ids(cells, shape) if read or kind is POSTS else ()
                yield BrokenRow(number, problem, kind, ids)
                continue
        if text_at is not None:
            if layout.delimiter == "\t" and not hints.delimiter:
                _refuse_text_format(number, cells, cells[text_at])
            cells[text_at] = raw[text_at]
        yield number, shape.of_row(cells), cells


def _as_quoted(cell: str, line: str) -> str:
    """Blanks around a bare cell are padding, but inside quotes they are part of an ID."""
    return cell if '"' + cell.replace('"', '""') + '"' in line else cell.strip(_PADDING)


def _repeats(number: int, cells: list[str], header: list[str]) -> bool:
    """Whether this row is the header again, as it is in files that were joined together."""
    again, first = ([plain_name(name) for name in row if name] for row in (cells, header))
    if again != first and sorted(again) == sorted(first):
        raise UnreadableFile(
            f"line {number} is a header with the columns in another order; import the rows from "
            "there on as a file of their own"
        )
    return again == first


def _without_layout(cells: list[str], delimiter: str, width: int) -> list[str]:
    if delimiter == BLANKS and cells[width:] and cells[width].startswith("#"):
        return cells[:width]
    # Runs of tabs that line the columns up.
    return [cell for cell in cells if cell] if delimiter == "\t" and width == 2 else cells


def _possible_ids(cells: list[str], shape: Shape) -> Sequence[str]:
    """Returns the cells that may be the row's ID, since a stray or missing delimiter shifts it."""
    at = shape.columns.get(shape.kind.required[0])
    if at is None:
        return ()
    shift = max(-_MOST_SHIFTS, min(len(cells) - len(shape.names), _MOST_SHIFTS)) if at else 0
    return [it for it in cells[max(0, at + min(shift, 0)) : at + max(shift, 0) + 1] if it]


def _refuse_text_format(number: int, cells: Sequence[str], text: str) -> None:
    if r"\N" in cells or _ESCAPE.search(text):
        raise UnreadableFile(
            f"line {number} looks like Postgres's text format, whose escapes would spoil the "
            "posts; if it is, copy it WITH (FORMAT csv, HEADER), and if its backslashes are the "
            "posts' own, give --delimiter tab"
        )
