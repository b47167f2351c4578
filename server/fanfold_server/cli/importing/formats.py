"""Tells a file's format from its first line that is no comment, and reads its rows."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from fanfold_server.cli.importing.edge_layout import Hints, Layout
from fanfold_server.cli.importing.edge_list import HEAD_LINES, EdgeList
from fanfold_server.cli.importing.json_lines import COMMENT_MARKS, json_rows
from fanfold_server.cli.importing.kinds import FOLLOWS, Kind
from fanfold_server.cli.importing.lines import Line, UnreadableFile
from fanfold_server.cli.importing.rows import BadRow, Reading, Row, Shape, Skipped
from fanfold_server.cli.importing.shapes import shape_of
from fanfold_server.cli.importing.table import table_rows

# An edge list may start with a UUID in braces.
_JSON_OBJECT = re.compile(r'\s*\{\s*"')
_JSON_DOCUMENT = re.compile(r"\s*(?:\[\s*(?:\{|$)|\{\s*$)")


def read_rows(
    lines: Iterator[Line], kind: Kind | None, hints: Hints, skipped: Skipped
) -> Iterator[Row | BadRow]:
    """With no `kind`, each line names its own."""
    head: list[Line] = []
    for line in lines:
        if (text := line[1].strip()) or head:
            head.append(line)
        if (text and not text.startswith((*COMMENT_MARKS, "```"))) or len(head) == HEAD_LINES:
            break
    if not head:
        return iter(())
    first, lines = head[-1][1], chain(head, lines)
    if _JSON_OBJECT.match(first):
        if hints.names or hints.columns:
            raise UnreadableFile("--columns is for CSV; in JSON Lines, the keys name the fields")
        return json_rows(lines, kind, skipped)
    if _JSON_DOCUMENT.match(first):
        raise UnreadableFile("this is JSON, not JSON Lines; `jq -c '.[]'` makes a list into lines")
    if kind is None:
        raise UnreadableFile("this is not JSON Lines in UTF-8, as `fanfold export` writes them")
    if kind.is_pair:
        return _edge_rows(lines, replace(hints, kind=kind), skipped)
    return table_rows(lines, kind, hints, skipped)


def _edge_rows(lines: Iterator[Line], hints: Hints, skipped: Skipped) -> Iterator[Row | BadRow]:
    edges, shape = EdgeList(lines, hints), None
    try:
        for row in edges.rows():
            if isinstance(row, BadRow):
                yield row
                continue
            if shape is None:
                skipped.ignore(shape := _edge_shape(edges.layout, hints))
            yield row[0], shape, row[1]
    finally:
        skipped.comments, skipped.header_line = edges.comments, edges.layout.header_line or None
    if edges.failure:
        raise edges.failure


def _edge_shape(layout: Layout, hints: Hints) -> Shape:
    kind = hints.kind
    if hints.names:
        return shape_of(kind, hints.names)
    reading = Reading.LENIENT if kind is FOLLOWS else Reading.CELLS
    if hints.columns:
        return Shape(
            kind, dict(zip(kind.required, hints.columns, strict=True)), layout.names, reading
        )
    try:
        return shape_of(kind, layout.names, layout.columns, reading)
    except ValueError as problem:
        raise UnreadableFile(f"{problem}; say what each column is with --columns") from None
