"""Turns a JSON value into a cell."""

import json
from contextlib import suppress
from datetime import UTC, datetime, timedelta

# MongoDB's Extended JSON puts a plain value in an object with one of these keys.
_WRAPPERS = frozenset(["$oid", "$uuid", "$date", "$numberLong", "$numberInt", "$numberDouble"])
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class NotAString(str):
    """The JSON text of a value that is neither a string nor an exact whole number."""

    __slots__ = ()


class Null(str):
    """The empty cell of a null, for a field in which an empty string is a value."""

    __slots__ = ()


def is_wrapper(value: dict[str, object]) -> bool:
    return len(value) == 1 and not _WRAPPERS.isdisjoint(value)


def as_cell(value: object) -> str:
    if isinstance(value, str):
        return value
    if value is None:
        return Null()
    if type(value) is int:
        return str(value)
    if type(value) is bool:
        return NotAString("true" if value else "false")
    # A data frame writes the ID 7 as 7.0.
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    if isinstance(value, dict) and is_wrapper(value):
        ((key, inner),) = value.items()
        cell = as_cell(inner)
        if key == "$date" and not isinstance(inner, str):
            with suppress(ValueError, OverflowError):
                return (_EPOCH + timedelta(milliseconds=int(cell))).isoformat()
        return cell
    return NotAString(json.dumps(value, ensure_ascii=False))
