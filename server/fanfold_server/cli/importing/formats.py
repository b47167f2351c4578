"""Tells a file's format from its first line that is no comment, and reads its rows."""

import re
from collections.abc import Iterator
from itertools import chain

from fanfold_server.cli.importing.hints import Hints
from fanfold_server.cli.importing.json_lines import COMMENT_MARKS, json_rows
from fanfold_server.cli.importing.kinds import Kind
from fanfold_server.cli.importing.lines import Line, UnreadableFile
from fanfold_server.cli.importing.matrix_market import BANNER, matrix_rows
from fanfold_server.cli.importing.rows import BadRow, Row, Skipped
from fanfold_server.cli.importing.table import table_rows

_MOST_COMMENTS = 100
# An edge list may start with a UUID in braces.
_JSON_OBJECT = re.compile(r"""\s*\{\s*["']""")
_JSON_DOCUMENT = re.compile(r"\s*(?:\[\s*(?:\{|$)|\{\s*$)")


def read_rows(
    lines: Iterator[Line], kind: Kind | None, hints: Hints, skipped: Skipped
) -> Iterator[Row | BadRow]:
    """With no `kind`, each line names its own."""
    head: list[Line] = []
    for line in lines:
        if (text := line[1].strip()) or head:
            head.append(line)
        if (text and not text.startswith(COMMENT_MARKS)) or len(head) == _MOST_COMMENTS:
            break
    if not head:
        return iter(())
    first, lines = head[-1][1], chain(head, lines)
    if _JSON_OBJECT.match(first):
        if hints.names or hints.pair:
            raise UnreadableFile("--columns is for CSV; --rename gives a key of JSON another name")
        return json_rows(lines, kind, hints, skipped)
    if _JSON_DOCUMENT.match(first):
        raise UnreadableFile("this is JSON, not JSON Lines; `jq -c '.[]'` makes a list into lines")
    if kind is None:
        raise UnreadableFile("this is not JSON Lines in UTF-8, as `fanfold export` writes them")
    if kind.is_pair and head[0][1].lower().startswith(BANNER):
        return matrix_rows(lines, kind, hints, skipped)
    return table_rows(lines, kind, hints, skipped)
