"""Reads pairs of users from a sparse matrix in Matrix Market's format."""

from collections.abc import Iterator
from dataclasses import replace

from fanfold_server.cli.importing.hints import BLANKS, Hints
from fanfold_server.cli.importing.kinds import Kind
from fanfold_server.cli.importing.lines import Line, UnreadableFile
from fanfold_server.cli.importing.rows import BadRow, Row, Skipped
from fanfold_server.cli.importing.table import table_rows

BANNER = "%%matrixmarket"
_VALUES = {"pattern": (), "integer": ("weight",), "real": ("weight",)}


def matrix_rows(
    lines: Iterator[Line], kind: Kind, hints: Hints, skipped: Skipped
) -> Iterator[Row | BadRow]:
    """Reads the entry (i, j) as "i follows, blocks or mutes j".

    A symmetric matrix lists each pair once, and means both directions.
    """
    match next(lines)[1].lower().split()[1:]:
        case ["matrix", "coordinate", values, "general" | "symmetric" as symmetry] if (
            values in _VALUES
        ):
            names = hints.names or (*kind.roles, *_VALUES[values])
        case _:
            raise UnreadableFile(
                "of Matrix Market's forms, only a general or symmetric `coordinate` matrix of "
                "`pattern`, `integer` or `real` values is an edge list"
            )
    for number, line in lines:
        skipped.comments += 1
        if (size := line.split()) and not size[0].startswith("%"):
            if len(size) != 3 or size[0] != size[1]:
                raise UnreadableFile(f"line {number}: expected the size of a square matrix")
            break
    hints = replace(hints, delimiter=BLANKS, header=False, names=names)
    for row in table_rows(lines, kind, hints, skipped):
        yield row
        if symmetry == "symmetric" and not isinstance(row, BadRow):
            number, shape, cells = row
            if len(cells) > 1 and cells[0] != cells[1]:
                yield number, shape, [cells[1], cells[0], *cells[2:]]
