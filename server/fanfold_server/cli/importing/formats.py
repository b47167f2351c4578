"""Tells a file's format from its first line, and reads its rows."""

import re
from collections.abc import Iterator
from itertools import chain

from fanfold_server.cli.importing.edge_layout import Hints
from fanfold_server.cli.importing.edge_list import EdgeList
from fanfold_server.cli.importing.json_lines import json_rows
from fanfold_server.cli.importing.kinds import Kind
from fanfold_server.cli.importing.lines import Line, UnreadableFile
from fanfold_server.cli.importing.rows import BadRow, Row, Skipped
from fanfold_server.cli.importing.shapes import shape_of
from fanfold_server.cli.importing.table import table_rows

# An edge list may start with a UUID in braces.
_JSON_OBJECT = re.compile(r'\s*\{\s*"')
_JSON_DOCUMENT = re.compile(r"\s*(?:\[\s*(?:\{|$)|\{\s*$)")


def read_rows(
    lines: Iterator[Line], kind: Kind | None, hints: Hints, skipped: Skipped
) -> Iterator[Row | BadRow]:
    """With no `kind`, each line names its own."""
    first = next((line for line in lines if line[1].strip()), None)
    if first is None:
        return iter(())
    lines = chain([first], lines)
    if _JSON_OBJECT.match(first[1]):
        return json_rows(lines, kind, skipped)
    if _JSON_DOCUMENT.match(first[1]):
        raise UnreadableFile("this is JSON, not JSON Lines; `jq -c '.[]'` makes a list into lines")
    if kind is None:
        raise UnreadableFile("this is not JSON Lines, as `fanfold export` writes them")
    if kind.is_pair and not hints.names:
        return _edge_rows(EdgeList(lines, hints), kind, skipped)
    return table_rows(lines, kind, hints, skipped)


def _edge_rows(edges: EdgeList, kind: Kind, skipped: Skipped) -> Iterator[Row | BadRow]:
    shape = None
    try:
        for row in edges.rows():
            if isinstance(row, BadRow):
                yield row
                continue
            if shape is None:
                try:
                    shape = shape_of(kind, edges.layout.names, edges.layout.columns)
                except ValueError as problem:
                    raise UnreadableFile(f"{problem}; name them with --columns") from None
                skipped.ignore(shape)
            yield row[0], shape, row[1]
    finally:
        skipped.comments, skipped.header_line = edges.comments, edges.layout.header_line or None
    if edges.failure:
        raise edges.failure
