"""Fills a record's fields from a row's cells."""

import base64
import json
import mimetypes
import re
import time
from collections.abc import Callable, Sequence
from datetime import UTC
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

from google.protobuf.json_format import ParseDict, ParseError

from fanfold_server.cli.importing.cells import NOT_TEXT, SPREADSHEET_ERROR
from fanfold_server.cli.importing.kinds import plain_name
from fanfold_server.cli.importing.rows import Doubt, Reading, Shape
from fanfold_server.cli.importing.times import DateOrder, TimeReader
from fanfold_server.limits import MAX_AFFINITY

# Takes the record, the field's name and the cell. A ValueError's words follow the cell.
Setter = Callable[[Any, str, str], None]

_NULLS = frozenset(["", r"\N", "NULL", "null"])
_TRUTHS = {
    **dict.fromkeys(["true", "t", "yes", "y", "1"], True),
    **dict.fromkeys(["false", "f", "no", "n", "0"], False),
}
_ROUNDED = re.compile(r"[1-9](?:[.,][0-9]+)?[eE]\+[0-9]{2}")
_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")
_SHOWN_CHARACTERS = 60


class Filler:
    def __init__(self, times: TimeReader) -> None:
        self._times = times
        self._plan = lru_cache(maxsize=256)(self._plan_for)

    def fill(self, record: Any, shape: Shape, cells: Sequence[str]) -> list[Doubt]:
        """A ValueError names the column and its problem."""
        doubts = []
        for field, at, set_field, nulls in self._plan(shape):
            cell = cells[at] if at < len(cells) else ""
            if cell in nulls:
                continue
            try:
                set_field(record, field, cell)
            except ValueError as error:
                name = shape.names[at][:_SHOWN_CHARACTERS] if at < len(shape.names) else field
                problem = f'{name} "{cell[:_SHOWN_CHARACTERS]}" {error}'
                if NOT_TEXT.search(cell.replace("\0", "")):
                    problem = f"{name} is not UTF-8; save the file as UTF-8"
                if not self._forgives(shape, field):
                    raise ValueError(problem) from None
                if field in shape.kind.required:
                    setattr(record, field, cell)
                    doubts.append(Doubt(name, f"{problem}; it is taken as the ID"))
                else:
                    doubts.append(Doubt(name, f"{problem}; the row is taken without its {name}"))
        return doubts

    def _forgives(self, shape: Shape, field: str) -> bool:
        # Whoever says how to read the dates wants them.
        wants_dates = self._times.zone or self._times.order
        return shape.reading is Reading.LENIENT and not (field == "create_time" and wants_dates)

    def _plan_for(self, shape: Shape) -> list[tuple[str, int, Setter, frozenset[str]]]:
        plan, is_json = [], shape.reading is Reading.JSON
        for field, at in shape.columns.items():
            setter = _SETTERS.get(field, setattr if is_json else _set_id)
            if field.endswith("_time"):
                setter = self._set_time
            elif field == "deleted" and plain_name(shape.names[at]) == "deletedat":
                setter = _set_true_if_dated
            # A post may say NULL, and a user may be called that.
            is_literal = is_json or field == "text" or field in shape.kind.required
            plan.append((field, at, setter, frozenset([""]) if is_literal else _NULLS))
        if "attachment_url" in shape.columns or "attachments" in shape.columns:
            # Last, since a column may give the type.
            field = "attachment_url" if "attachment_url" in shape.columns else "attachments"
            plan.append((field, shape.columns[field], _fill_in_types, _NULLS))
        return plan

    def _set_time(self, record: Any, field: str, cell: str) -> None:
        seconds, microseconds = divmod(self._times.microseconds(cell), 1_000_000)
        if seconds > time.time():
            raise ValueError("is in the future")
        stamp = getattr(record, field)
        stamp.seconds, stamp.nanos = seconds, microseconds * 1_000


def _set_id(record: Any, field: str, cell: str) -> None:
    if cell == r"\N":
        raise ValueError("is Postgres's NULL")
    if cell[0] == "#" and SPREADSHEET_ERROR.fullmatch(cell):
        raise ValueError("is a spreadsheet's error")
    if "+" in cell and _ROUNDED.fullmatch(cell):
        raise ValueError("has been rounded, as a spreadsheet does to a long number")
    setattr(record, field, cell)


def _set_true_if_dated(record: Any, field: str, cell: str) -> None:
    """A deletion is for good, so a stand-in for NULL must not pass for one."""
    if _TRUTHS.get(cell.lower()) is False:
        return
    try:
        TimeReader(UTC, DateOrder.DAY_FIRST).microseconds(cell)
    except ValueError:
        TimeReader(UTC, DateOrder.MONTH_FIRST).microseconds(cell)
    setattr(record, field, True)


def _set_truth(record: Any, field: str, cell: str) -> None:
    if (truth := _TRUTHS.get(cell.lower())) is None:
        raise ValueError("is not true or false")
    setattr(record, field, truth)


def _set_affinity(record: Any, field: str, cell: str) -> None:
    if _THOUSANDS.fullmatch(cell):
        raise ValueError("is ambiguous: its comma may mark thousands or decimals")
    try:
        number = float(cell.replace(",", "."))
    except ValueError:
        raise ValueError("is not a plain number, such as 1250.5") from None
    least = -MAX_AFFINITY if field == "affinity" else 0
    if not least <= number <= MAX_AFFINITY:
        raise ValueError(f"is not from {least:,} to {MAX_AFFINITY:,}")
    setattr(record, field, number)


def _set_whole_number(record: Any, field: str, cell: str) -> None:
    try:
        # A data frame writes 800.0 in a column that has gaps.
        if _THOUSANDS.fullmatch(cell.replace(".", ",")) or not (number := float(cell)).is_integer():
            raise ValueError
        setattr(record, field, int(number))
    except ValueError:
        raise ValueError("is not a whole number in range, in plain digits") from None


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
        given = json.loads(cell)
        if isinstance(given, list):
            given = [{"url": it} if isinstance(it, str) else it for it in given]
        ParseDict({field: given}, record)
    except (ValueError, ParseError, RecursionError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise ValueError(f"is not a JSON list of attachments ({cause})") from None


def _add_attachment(record: Any, _: str, cell: str) -> None:
    record.attachments.add(url=cell)


def _on_the_attachment(set_field: Setter, field: str) -> Setter:
    def set_it(record: Any, _: str, cell: str) -> None:
        if record.attachments:
            set_field(record.attachments[-1], field, cell)

    return set_it


def _fill_in_types(record: Any, _field: str, _cell: str) -> None:
    for attachment in record.attachments:
        if attachment.url and not attachment.content_type:
            if not (guess := mimetypes.guess_type(urlsplit(attachment.url).path, False)[0]):
                raise ValueError("has no extension to tell its type by; give an attachment_type")
            attachment.content_type = guess


_SETTERS: dict[str, Setter] = {
    **dict.fromkeys(["private", "deleted", "close_friend", "requested"], _set_truth),
    **dict.fromkeys(["affinity", "earned_affinity"], _set_affinity),
    "sequence": _set_whole_number,
    "text": setattr,
    "payload": _set_payload,
    "attachments": _set_attachments,
    "attachment_url": _add_attachment,
    "attachment_type": _on_the_attachment(setattr, "content_type"),
    "attachment_width": _on_the_attachment(_set_whole_number, "width"),
    "attachment_height": _on_the_attachment(_set_whole_number, "height"),
    "attachment_alt_text": _on_the_attachment(setattr, "alt_text"),
}
