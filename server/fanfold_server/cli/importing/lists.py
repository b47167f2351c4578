"""Reads the cells that hold several values: a post's groups, hashtags, labels and mentions."""

import ast
import csv
import json
import re
from contextlib import suppress
from typing import Any

from fanfold_server.cli.importing.ids import checked_id
from fanfold_server.cli.importing.json_values import NotAString, as_cell, is_wrapper
from fanfold_server.cli.importing.names import plain_names
from fanfold_server.cli.importing.rows import NULLS
from fanfold_server.cli.importing.values import GROUPED_DIGITS

# What separates the values of a bare cell. An ID may have a bar, as auth0|123 does.
SEPARATORS = {
    "feed_ids": r"[,;\n]",
    "mentioned_user_ids": r"[,;\n]",
    "labels": r"[,;|\n]",
    "hashtags": r"[,;|\s]|(?=[#\uff03])",
}
# Where an object in a list has its value.
_ID_KEYS, _NAME_KEYS = ("id_str", "id", "user_id"), ("name", "text", "tag")
# NumPy prints no commas, and Python would read ['1' '2'] as ['12'].
_ITEM = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\d+"""
_NUMPY_ARRAY = re.compile(rf"\[\s*(?:{_ITEM})(?:\s+(?:{_ITEM}))+\s*\]")
# Tables often have a count under these names.
MAYBE_COUNTS = plain_names("mentions user_mentions mentioned_users hashtags topics")
_AS_JSON = 'write it as a JSON list, such as ["a", "b"], or --ignore the column'


def set_list(
    record: Any, field: str, cell: str, *, is_json: bool, as_it_is: bool, may_count: bool = False
) -> None:
    """For a bad cell it raises a ValueError whose text reads on from the quoted cell."""
    if may_count and cell.isdecimal():
        raise ValueError(
            f"may be a count; if so --ignore the column, or else --rename it to {field}"
        )
    is_id = field.endswith("_ids")
    values = _bracketed(cell, _ID_KEYS if is_id else _NAME_KEYS)
    if values is None:
        # JSON has real lists, so its string is one ID.
        values = [cell] if is_id and is_json else _bare(cell, field, as_it_is)
    if field == "hashtags":
        record.feed_ids.extend(map(topic_of, values))
    elif is_id:
        getattr(record, field).extend([checked_id(it, as_it_is=as_it_is) for it in values])
    else:
        record.labels.extend(map(str, values))


def topic_of(hashtag: str) -> str:
    return "#" + hashtag.lstrip("#\uff03")


def _bracketed(cell: str, keys: tuple[str, ...]) -> list[str] | None:
    """A list as JSON, Python or Postgres writes it. None for any other cell."""
    if not cell.startswith(("[", "{")):
        return None
    if _NUMPY_ARRAY.fullmatch(cell):
        cell = f"[{','.join(re.findall(_ITEM, cell))}]"
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            if isinstance(given := parse(cell), list | dict):
                items = given if isinstance(given, list) else [given] if given else []
                values = [_value_of(it, keys) for it in items]
                break
    else:
        if cell[0] + cell[-1] not in ("[]", "{}") or re.search(r"[\[{\r\n]", cell[1:]):
            raise ValueError(f"is not a list that can be read; {_AS_JSON}")
        (row,) = csv.reader([cell[1:-1]], escapechar="\\", skipinitialspace=True)
        return [it.strip() for it in row if it.strip() not in NULLS]
    if any(type(it) is NotAString and it[0] in "[{" for it in values):
        raise ValueError(f"holds an object with no {' or '.join(keys)}; {_AS_JSON}")
    return [it for it in values if it]


def _value_of(item: object, keys: tuple[str, ...]) -> str:
    if isinstance(item, dict) and not is_wrapper(item):
        item = next((item[key] for key in keys if key in item), item)
    return as_cell(item)


def _bare(cell: str, field: str, as_it_is: bool) -> list[str]:
    if field.endswith("_ids") and re.fullmatch(rf"{GROUPED_DIGITS}|\d+,0+|\d,\d+[eE].*", cell):
        # It may be one ID that a spreadsheet has formatted.
        checked_id(cell, as_it_is=as_it_is)
    values = [it.strip() for it in re.split(SEPARATORS[field], cell) if it.strip(" \t\r#")]
    if field == "mentioned_user_ids" and any(" " in it for it in values):
        raise ValueError(f"may be one ID or several; separate them with commas, or {_AS_JSON}")
    return values
