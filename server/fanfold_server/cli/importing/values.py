"""Fills a record's fields from a row's cells."""

import base64
import json
import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

from google.protobuf.json_format import ParseDict, ParseError

from fanfold_server.cli.importing.cells import NOT_TEXT, SPREADSHEET_ERROR
from fanfold_server.cli.importing.kinds import plain_name
from fanfold_server.cli.importing.rows import Shape
from fanfold_server.cli.importing.times import TimeReader

# Takes the record, the field's name and the cell. A ValueError's words follow the cell.
Setter = Callable[[Any, str, str], None]

_NULLS = frozenset(["", r"\N", "NULL", "null"])
_TRUTHS = {
    **dict.fromkeys(["true", "t", "yes", "y", "1"], True),
    **dict.fromkeys(["false", "f", "no", "n", "0"], False),
}
_ROUNDED = re.compile(r"[1-9](?:[.,][0-9]+)?[eE]\+[0-9]{2}")
_SHOWN_CHARACTERS = 60


class Filler:
    def __init__(self, times: TimeReader) -> None:
        self._times = times
        self._plan = lru_cache(maxsize=256)(self._plan_for)

    def fill(self, record: Any, shape: Shape, cells: Sequence[str]) -> None:
        """A ValueError names the column and its problem."""
        for field, at, set_field, nulls in self._plan(shape):
            cell = cells[at] if at < len(cells) else ""
            if cell in nulls:
                continue
            try:
                set_field(record, field, cell)
            except ValueError as problem:
                name = shape.names[at] if at < len(shape.names) else field
                if NOT_TEXT.search(cell.replace("\0", "")):
                    raise ValueError(f"{name} is not UTF-8; save the file as UTF-8") from None
                raise ValueError(f'{name} "{cell[:_SHOWN_CHARACTERS]}" {problem}') from None

    def _plan_for(self, shape: Shape) -> list[tuple[str, int, Setter, frozenset[str]]]:
        plan = []
        for field, at in shape.columns.items():
            setter = self._set_time if field.endswith("_time") else _SETTERS.get(field, _set_id)
            if field == "deleted" and plain_name(shape.names[at]) == "deletedat":
                setter = _set_true
            # A post may say NULL, and a user may be called that.
            is_literal = field == "text" or field in shape.kind.required
            plan.append((field, at, setter, frozenset([""]) if is_literal else _NULLS))
        return plan

    def _set_time(self, record: Any, field: str, cell: str) -> None:
        seconds, microseconds = divmod(self._times.microseconds(cell), 1_000_000)
        time = getattr(record, field)
        time.seconds, time.nanos = seconds, microseconds * 1_000


def _set_id(record: Any, field: str, cell: str) -> None:
    if cell == r"\N":
        raise ValueError("is Postgres's NULL")
    if cell[0] == "#" and SPREADSHEET_ERROR.fullmatch(cell):
        raise ValueError("is a spreadsheet's error")
    if "+" in cell and _ROUNDED.fullmatch(cell):
        raise ValueError("has been rounded, as a spreadsheet does to a long number")
    setattr(record, field, cell)


def _set_true(record: Any, field: str, _: str) -> None:
    setattr(record, field, True)


def _set_truth(record: Any, field: str, cell: str) -> None:
    if (truth := _TRUTHS.get(cell.lower())) is None:
        raise ValueError("is not true or false")
    setattr(record, field, truth)


def _set_number(record: Any, field: str, cell: str) -> None:
    try:
        setattr(record, field, int(cell) if field == "sequence" else float(cell.replace(",", ".")))
    except ValueError:
        raise ValueError("is not a number in range") from None


def _set_payload(record: Any, _: str, cell: str) -> None:
    try:
        if cell.startswith(("{", "[")):
            record.payload = cell.encode()
        elif cell.startswith(r"\x"):
            record.payload = bytes.fromhex(cell[2:])
        else:
            # Postgres's encode() breaks its lines.
            record.payload = base64.b64decode("".join(cell.split()), validate=True)
    except ValueError:
        raise ValueError(r"is not base64, a JSON object, or hex after \x") from None


def _set_attachments(record: Any, field: str, cell: str) -> None:
    try:
        ParseDict({field: json.loads(cell)}, record)
    except (ValueError, ParseError, RecursionError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise ValueError(f"is not a JSON list of attachments ({cause})") from None


def _add_attachment(record: Any, _: str, cell: str) -> None:
    record.attachments.add(url=cell)


_SETTERS: dict[str, Setter] = {
    **dict.fromkeys(["private", "deleted", "close_friend", "requested"], _set_truth),
    **dict.fromkeys(["affinity", "earned_affinity", "sequence"], _set_number),
    "text": setattr,
    "payload": _set_payload,
    "attachments": _set_attachments,
    "attachment_url": _add_attachment,
}
