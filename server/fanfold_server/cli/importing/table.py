"""Reads rows from CSV whose columns have names, in its header or from `--columns`."""

import csv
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


def table_rows(
    lines: Iterator[Line], kind: Kind, hints: Hints, skipped: Skipped
) -> Iterator[Row | BadRow]:
    head = list(islice(lines, 2 * MAX_TITLE_LINES))
    if not any(line.strip(_DELIMITERS + " \r\n") for _, line in head):
        return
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
            _refuse_text_format(number, delimiter, cells)
            cells[text_at] = raw[text_at]
        yield number, shape, cells


def _refuse_text_format(number: int, delimiter: str, cells: Sequence[str]) -> None:
    if delimiter == "\t" and r"\N" in cells:
        raise UnreadableFile(
            f"line {number} is in Postgres's text format, whose escapes would spoil the posts; "
            "copy it WITH (FORMAT csv, HEADER)"
        )


def _own_header(
    head: Sequence[Line], kind: Kind, delimiters: str, hints: Hints
) -> tuple[int, str, Shape]:
    if hints.header is False:
        raise UnreadableFile(f"with no header, {_advice(kind)}")
    # The most names wins: a title may hold one, and so may a header that is split wrongly.
    known, line, delimiter, names = max(
        (
            (sum(map(kind.knows, names)), -number, delimiter, names)
            for number, text in head
            for delimiter in delimiters
            for names in [_cells(text, delimiter)]
        ),
        key=lambda reading: reading[:2],
    )
    if not known:
        cause = "the file is not UTF-8" if "\0" in head[0][1] else "no header was found"
        raise UnreadableFile(f"{cause}; save it as UTF-8 with a header, or {_advice(kind)}")
    try:
        return -line, delimiter, shape_of(kind, names)
    except ValueError as problem:
        raise UnreadableFile(f"line {-line}: {problem}; {_advice(kind)}") from None


def _given_header(
    head: Sequence[Line], kind: Kind, delimiters: str, hints: Hints
) -> tuple[int, str, Shape]:
    width = len(hints.names)
    for number, line in head:
        for delimiter in delimiters:
            cells = _cells(line, delimiter)
            # An odd quote: the row goes on below.
            if any(cells) and (len(cells) == width or (line.count('"') % 2 and len(cells) > 1)):
                if hints.header is None and any(map(kind.knows, cells)):
                    raise UnreadableFile(
                        f"line {number} may be a header or a {kind.noun}; give --header to start "
                        "below it, or --no-header to load every line"
                    )
                return number if hints.header else 0, delimiter, shape_of(kind, hints.names)
    raise UnreadableFile(f"--columns names {width} columns, but no row at the top has as many")


def _cells(line: str, delimiter: str) -> list[str]:
    with suppress(csv.Error):
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
        return [cell.strip(_PADDING) for cell in cells]
    return []


def _advice(kind: Kind) -> str:
    return f"name every column, as in --columns {','.join(kind.required)},- (a dash skips one)"
