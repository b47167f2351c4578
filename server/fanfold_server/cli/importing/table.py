"""Reads rows from CSV whose columns have names, in its header or from `--columns`."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice

from fanfold_server.cli.importing.edge_layout import MAX_TITLE_LINES, Hints
from fanfold_server.cli.importing.kinds import Kind
from fanfold_server.cli.importing.lines import Line, UnreadableFile
from fanfold_server.cli.importing.rows import BadRow, Row, Shape, Skipped
from fanfold_server.cli.importing.shapes import shape_of

_DELIMITERS = ",\t;|"
_PADDING = " \t"
_ESCAPE = re.compile(r"\\[\\nrt]")
_LIKE_AN_ID = re.compile(r"(?!#|sep=)\S*[^\s:]")

# A line's number, a delimiter, and the cells that it gives.
_Split = tuple[int, str, list[str]]


def table_rows(
    lines: Iterator[Line], kind: Kind, hints: Hints, skipped: Skipped
) -> Iterator[Row | BadRow]:
    head = list(islice(lines, 2 * MAX_TITLE_LINES))
    if not any(line.strip(_DELIMITERS + " \r\n") for _, line in head):
        return
    if "\0" in head[0][1]:
        raise UnreadableFile(f"line {head[0][0]} is not UTF-8 text; save the file as UTF-8")
    delimiters = hints.delimiter or _DELIMITERS
    find = _given_header if hints.names else _own_header
    header_line, delimiter, shape = find(head, kind, delimiters, hints)
    skipped.header_line = header_line or None
    skipped.ignore(shape)
    header = dict(head).get(header_line, "").rstrip("\r\n")
    body = (line for number, line in chain(head, lines) if number > header_line)
    lines_above = max(header_line, head[0][0] - 1)
    # A space after each of the header's delimiters is layout, in the rows too.
    is_padded = 0 < header.count(delimiter) == header.count(f"{delimiter} ")
    reader = csv.reader(body, delimiter=delimiter, skipinitialspace=is_padded, strict=True)
    repeated, width = _cells(header, delimiter), len(shape.names)
    # A shorter row was cut, and may have lost its `private` or `deleted`.
    least = max(shape.columns.values()) + 1
    text_at = shape.columns.get("text")
    while True:
        number = lines_above + reader.line_num + 1
        try:
            raw = next(reader, None)
        except csv.Error as error:
            # Where the next row starts is now a guess, and a wrong one would make text into rows.
            raise UnreadableFile(f"the row on line {number} has a stray quote ({error})") from None
        if raw is None:
            return
        cells = [cell.strip(_PADDING) for cell in raw]
        if not any(cells) or [cells[0].removeprefix("\ufeff"), *cells[1:]] == repeated:
            continue
        if any(cells[width:]) or len(cells) < least:
            yield BadRow(number, f"expected {width} fields, found {len(cells)}")
            continue
        if text_at is not None:
            if delimiter == "\t" and not hints.delimiter:
                _refuse_text_format(number, cells, cells[text_at])
            cells[text_at] = raw[text_at]
        yield number, shape, cells


def _refuse_text_format(number: int, cells: Sequence[str], text: str) -> None:
    if r"\N" in cells or _ESCAPE.search(text):
        raise UnreadableFile(
            f"line {number} looks like Postgres's text format, whose escapes would spoil the "
            "posts; copy it WITH (FORMAT csv, HEADER), or give --delimiter tab to keep them"
        )


def _own_header(
    head: Sequence[Line], kind: Kind, delimiters: str, hints: Hints
) -> tuple[int, str, Shape]:
    if hints.header is False:
        raise UnreadableFile(f"with no header, {_advice(kind)}")
    known, number, delimiter, names = _most_named(_splits(head, delimiters), kind)
    if not known:
        raise UnreadableFile(f"no header was found; {_advice(kind)}")
    try:
        shape = shape_of(kind, names)
    except ValueError as problem:
        raise UnreadableFile(f"line {number}: {problem}; {_advice(kind)}") from None
    if not hints.header:
        _refuse_rows_above(head, number, delimiter, shape)
    return number, delimiter, shape


def _given_header(
    head: Sequence[Line], kind: Kind, delimiters: str, hints: Hints
) -> tuple[int, str, Shape]:
    shape, width = shape_of(kind, hints.names), len(hints.names)
    splits = _splits(head, delimiters)
    if width == 1:
        # Any line is one cell, to a delimiter that it lacks.
        several = {number for number, _, cells in splits if any(cells[1:])}
        splits = [split for split in splits if split[0] not in several]
    # An odd quote: the row goes on below.
    unclosed = {number for number, line in head if line.count('"') % 2}
    fitting = [
        (number, delimiter, cells)
        for number, delimiter, cells in splits
        if (len(cells) >= width and any(cells) and not any(cells[width:]))
        or (number in unclosed and 1 < len(cells) < width)
    ]
    if not fitting:
        raise UnreadableFile(f"--columns names {width} columns, but no row at the top has as many")
    known, number, delimiter, _ = _most_named(fitting, kind)
    if hints.header is False or (hints.header is None and not known):
        return 0, fitting[0][1], shape
    if known < min(2, width):
        # A title has empty cells.
        number, delimiter, cells = next((it for it in fitting if all(it[2][:width])), fitting[0])
        if hints.header is None:
            if not any(map(kind.knows, cells)):
                return 0, delimiter, shape
            raise UnreadableFile(
                f"line {number} may be a header or a {kind.noun}; give --header to start below "
                "it, or --no-header to load every line"
            )
    if not hints.header:
        _refuse_rows_above(head, number, delimiter, shape)
    return number, delimiter, shape


def _splits(head: Sequence[Line], delimiters: str) -> list[_Split]:
    return [(number, it, _cells(line, it)) for number, line in head for it in delimiters]


def _most_named(splits: Sequence[_Split], kind: Kind) -> tuple[int, int, str, list[str]]:
    """A title may hold a known name too, and so may a header that is split wrongly."""
    counted = ((sum(map(kind.knows, split[2])), *split) for split in splits)
    return max(counted, key=lambda it: (it[0], -it[1]))


def _refuse_rows_above(head: Sequence[Line], header: int, delimiter: str, shape: Shape) -> None:
    """Sorting a file moves its header down, and the rows above that must not pass for titles."""
    ids = [shape.columns[field] for field in shape.kind.required if field.endswith("_id")]
    for number, line in head:
        cells = _cells(line, delimiter)
        if (
            number < header
            and len(cells) == len(shape.names)
            and sum(map(bool, cells)) >= min(2, len(cells))
            and all(_LIKE_AN_ID.fullmatch(cells[at]) for at in ids)
        ):
            raise UnreadableFile(
                f"line {number} may be a title or a {shape.kind.noun}; move the header on line "
                f"{header} to the top, or give --header to start below it"
            )


def _cells(line: str, delimiter: str) -> list[str]:
    with suppress(csv.Error):
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
        return [cell.strip(_PADDING) for cell in cells]
    return []


def _advice(kind: Kind) -> str:
    return f"name every column, as in --columns {','.join(kind.required)} (a dash skips one)"
