"""Reads rows from JSON Lines."""

import json
from collections.abc import Iterator
from functools import lru_cache

from fanfold_server.cli.importing.kinds import KINDS, Kind
from fanfold_server.cli.importing.lines import Line
from fanfold_server.cli.importing.rows import BadRow, Reading, Row, Shape, Skipped
from fanfold_server.cli.importing.shapes import shape_of

# The key that gives a line's kind, in a file that holds several.
KIND_KEY = "record"
COMMENT_MARKS = "#", "//"
_KINDS_BY_NOUN = {kind.noun: kind for kind in KINDS}


def json_rows(
    lines: Iterator[Line], wanted: Kind | None, skipped: Skipped
) -> Iterator[Row | BadRow]:
    @lru_cache(maxsize=256)
    def shape_for(kind: Kind, keys: tuple[str, ...]) -> Shape:
        skipped.ignore(shape := shape_of(kind, keys, reading=Reading.JSON))
        return shape

    for number, line in lines:
        if not (line := line.removeprefix("\ufeff").strip(" \t\r\n")):
            continue
        if line.startswith(COMMENT_MARKS):
            skipped.comments += 1
            continue
        try:
            fields = _object_in(line)
            shape = shape_for(_kind_of(fields.pop(KIND_KEY, None), wanted), tuple(fields))
            yield number, shape, [_as_cell(value) for value in fields.values()]
        except ValueError as problem:
            yield BadRow(number, str(problem))


def _object_in(line: str) -> dict[str, object]:
    try:
        fields = json.loads(line)
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", "it is too deep or too long")
        hint = (
            "; \\copy's text format doubles backslashes, so use psql -At" if '\\\\"' in line else ""
        )
        raise ValueError(f"this is not JSON ({cause}){hint}") from None
    if not isinstance(fields, dict):
        raise ValueError("this is not a JSON object")
    return fields


def _kind_of(named: object, wanted: Kind | None) -> Kind:
    kind = wanted if named is None else _KINDS_BY_NOUN.get(str(named).lower().removesuffix("s"))
    if kind is None:
        raise ValueError(f'"{KIND_KEY}" must be one of {", ".join(_KINDS_BY_NOUN)}')
    if wanted not in (None, kind):
        raise ValueError(f"this is a {kind.noun}; `fanfold import all` reads every kind")
    return kind


def _as_cell(value: object) -> str:
    if isinstance(value, str):
        return value
    # A data frame writes the ID 7 as 7.0.
    if isinstance(value, float) and value.is_integer():
        if abs(value) >= 2**53:
            raise ValueError(f"the number {value} has been rounded; write it as a string")
        return str(int(value))
    return "" if value is None else json.dumps(value, ensure_ascii=False)
