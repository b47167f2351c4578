"""Reads rows from JSON Lines."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from fanfold_server.cli.importing.hints import Hints
from fanfold_server.cli.importing.json_values import as_cell
from fanfold_server.cli.importing.kinds import EXPORT_ONLY_KINDS, KINDS, POSTS, Kind
from fanfold_server.cli.importing.lines import Line
from fanfold_server.cli.importing.names import plain_name, shown
from fanfold_server.cli.importing.rows import BadRow, BrokenRow, Row, Shape, Skipped
from fanfold_server.cli.importing.shapes import known_as, shape_of

# The key that gives a line's kind, in a file that holds several.
KIND_KEY = "record"
COMMENT_MARKS = "#", "//", "```"
_KINDS_BY_NOUN = {kind.name.removesuffix("s"): kind for kind in (*KINDS, *EXPORT_ONLY_KINDS)}
_WHOLE = {kind: Shape(kind, (), {}) for kind in EXPORT_ONLY_KINDS}
# An export's line for a post that an earlier import could not load. It has only the ID.
_IN_DOUBT = Shape(POSTS, ("post_id", "in_doubt"), {"post_id": 0, "in_doubt": 1}, is_json=True)
_KEY_AND_VALUE = re.compile(
    r"""["']([^"']{1,40})["']\s*:\s*(?:\{\s*"\$\w+"\s*:\s*)?(?:"([^"]*)"|'([^']*)'|(\d+))"""
)


class _RepeatedKey(ValueError):
    pass


def json_rows(
    lines: Iterator[Line], wanted: Kind | None, hints: Hints, skipped: Skipped
) -> Iterator[Row | BadRow]:
    @lru_cache(maxsize=256)
    def shape_for(kind: Kind, keys: tuple[str, ...]) -> Shape:
        skipped.ignore(shape := shape_of(kind, keys, hints, is_json=True))
        return shape

    decoder = json.JSONDecoder(object_pairs_hook=_without_repeats)
    for number, line in lines:
        if not (line := line.removeprefix("\ufeff").strip(" \t\r\n")):
            continue
        if line.startswith(COMMENT_MARKS):
            skipped.comments += 1
            continue
        try:
            fields = _object_in(line, decoder)
            kind = _kind_of(fields.pop(KIND_KEY, None), wanted)
            if kind in _WHOLE:
                yield number, _WHOLE[kind], [json.dumps(fields)]
                continue
            if kind is POSTS and fields.keys() == _IN_DOUBT.columns.keys():
                yield number, _IN_DOUBT, [as_cell(fields[it]) for it in _IN_DOUBT.names]
                continue
            if hints.renames:
                fields |= _renamed_within(fields, "", hints)
            cells = list(map(as_cell, fields.values()))
            yield number, shape_for(kind, tuple(fields)).of_row(cells), cells
        except (ValueError, RecursionError) as problem:
            yield _broken(number, line, str(problem), wanted, hints)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Refuses a repeated key.

    Its last value would win, though the first may say that the row is private.
    """
    if len(fields := dict(pairs)) < len(pairs):
        for key, value in pairs:
            if fields[key] is not value and fields[key] != value:
                raise _RepeatedKey(f"the key {shown(key)} has two values")
    return fields


def _object_in(line: str, decoder: json.JSONDecoder) -> dict[str, Any]:
    try:
        fields = decoder.decode(line)
    except _RepeatedKey:
        raise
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


def _renamed_within(fields: dict[str, Any], path: str, hints: Hints) -> dict[str, Any]:
    """The nested fields that `--rename` picks out, as in `author.id=author_id`."""
    found = {}
    for key, value in fields.items():
        if path and plain_name(path + key) in hints.renames:
            found[path + key] = value
        elif isinstance(value, dict):
            found |= _renamed_within(value, f"{path}{key}.", hints)
    return found


def _broken(number: int, line: str, problem: str, wanted: Kind | None, hints: Hints) -> BadRow:
    """Finds the ID in a line that is not valid JSON, so that a private user is not left public."""
    found = [(key, "".join(value)) for key, *value in _KEY_AND_VALUE.findall(line)]
    try:
        kind = _kind_of(dict(found).get(KIND_KEY), wanted)
    except ValueError:
        return BadRow(number, problem)
    names = known_as([key for key, _ in found], hints)
    ids: dict[str, str] = {}
    for name, (_, value) in zip(names, found, strict=True):
        if value and kind.fields.get(plain_name(name), "") in kind.required[:1]:
            ids.setdefault(plain_name(name), value)
    return BrokenRow(number, problem, kind, list(ids.values()))
