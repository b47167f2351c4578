"""Sets a record's field from a cell, for the fields that are neither IDs nor times."""

import base64
import json
import mimetypes
import re
import unicodedata
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from google.protobuf.json_format import ParseDict, ParseError

from fanfold_server.cli.importing.json_values import NotAString
from fanfold_server.cli.importing.meanings import truth_of
from fanfold_server.cli.importing.names import plain_name, plain_names
from fanfold_server.infra.limits import MAX_AFFINITY

# Takes the record, the field's name and the cell. For a bad cell it raises a ValueError whose text
# reads on from the quoted cell.
Setter = Callable[[Any, str, str], None]

GROUPED_DIGITS = r"[1-9][0-9]{0,2}(?:[., \u00a0\u202f][0-9]{3})+"
# A number whose separator must be for thousands, and not a decimal point: it is a space, it occurs
# twice, or the other separator follows it.
_GROUPED = re.compile(
    r"[+-]?[1-9][0-9]{0,2}(?= |[.,][0-9]{3}[.,])"
    r"(.)[0-9]{3}(?:\1[0-9]{3})*(?:(?!\1)[.,][0-9]+)?"
)
_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")
# The words for each value of three enums.
FEED_KINDS = {"group": "community", "list": "", "collection": "bookmarks"}
_POST_POLICIES = {"members": "member members_only", "owner": "owner_only", "anyone": "everyone"}
_MODERATION_STATES = {"visible": "", "author_only": "shadowbanned", "hidden": "suspended banned"}


def _set_text(record: Any, field: str, cell: str) -> None:
    if type(cell) is NotAString and cell[0] in "{[N":
        raise ValueError("is not a string")
    setattr(record, field, str(cell))


def _set_truth(record: Any, field: str, cell: str) -> None:
    if (truth := truth_of(cell)) is None:
        raise ValueError("is not true or false")
    setattr(record, field, truth)


def _set_show_reposts(record: Any, _: str, cell: str) -> None:
    if (truth := truth_of(cell)) is None:
        raise ValueError("is not true or false")
    if not truth:
        record.hide_reposts = True


def _one_of(words: dict[str, str], prefix: str) -> Setter:
    """Sets an enum, whose values' names start with `prefix`."""
    values = {
        word: f"{prefix}{name.upper()}"
        for name, others in words.items()
        for word in plain_names(f"{name} {prefix}{name} {others}")
    }

    def set_it(record: Any, field: str, cell: str) -> None:
        if plain_name(cell) not in values:
            raise ValueError(f"is not one of {', '.join(words)}")
        setattr(record, field, values[plain_name(cell)])

    return set_it


set_feed_kind = _one_of(FEED_KINDS, "FEED_KIND_")


def _number(cell: str) -> float:
    cell = unicodedata.normalize("NFKC", cell)
    if grouped := _GROUPED.fullmatch(cell):
        cell = cell.replace(grouped[1], "")
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        raise ValueError("is not a plain number, such as 1250.5") from None


def _set_affinity(record: Any, field: str, cell: str) -> None:
    if _THOUSANDS.fullmatch(cell):
        raise ValueError("is ambiguous: its comma may mark thousands or decimals")
    number = _number(cell)
    least = -MAX_AFFINITY if field == "affinity" else 0
    if not least <= number <= MAX_AFFINITY:
        raise ValueError(f"is not from {least:,} to {MAX_AFFINITY:,}")
    setattr(record, field, number)


def _set_whole_number(record: Any, field: str, cell: str) -> None:
    try:
        # A data frame writes 800.0 in a column that has gaps, but 1.000 may be a thousand.
        is_grouped = re.fullmatch(GROUPED_DIGITS, cell)
        number = float(re.sub(r"\D", "", cell)) if is_grouped else _number(cell)
        if not number.is_integer() or cell.endswith(".000"):
            raise ValueError
        setattr(record, field, int(number))
    except ValueError:
        raise ValueError("is not a whole number in range, in plain digits") from None


def _set_version(record: Any, field: str, cell: str) -> None:
    """It may have more digits than a float keeps."""
    if not (re.fullmatch("[0-9]{1,19}", cell) and int(cell) < 2**63):
        raise ValueError("is not a whole number in range, in plain digits")
    setattr(record, field, int(cell))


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


def set_whole_record(record: Any, cell: str) -> None:
    try:
        ParseDict(json.loads(cell), record)
    except (ParseError, TypeError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise ValueError(f"this is not as `fanfold export` writes it ({cause})") from None


def _add_attachment(record: Any, _: str, cell: str) -> None:
    record.attachments.add(url=cell)


def _on_the_attachment(set_field: Setter, field: str) -> Setter:
    def set_it(record: Any, _: str, cell: str) -> None:
        if record.attachments:
            set_field(record.attachments[-1], field, cell)

    return set_it


def fill_in_types(record: Any, _field: str, _cell: str) -> None:
    for attachment in record.attachments:
        if attachment.url and not attachment.content_type:
            if not (guess := mimetypes.guess_type(urlsplit(attachment.url).path, False)[0]):
                raise ValueError("has no extension to tell its type by; give an attachment_type")
            attachment.content_type = guess


SETTERS: dict[str, Setter] = {
    **dict.fromkeys(["close_friend", "hide_reposts", "awaited"], _set_truth),
    "show_reposts": _set_show_reposts,
    "post_policy": _one_of(_POST_POLICIES, "POST_POLICY_"),
    "keyword": _set_text,
    "state": _one_of(_MODERATION_STATES, "MODERATION_STATE_"),
    "reason": _set_text,
    **dict.fromkeys(["hidden", "from_live_write"], _set_truth),
    "source_version": _set_version,
    **dict.fromkeys(["restorable", "was_repost", "in_doubt", "author_only"], _set_truth),
    **dict.fromkeys(["affinity", "earned_affinity"], _set_affinity),
    "sequence": _set_whole_number,
    "text": _set_text,
    "kind": _set_text,
    "payload": _set_payload,
    "attachments": _set_attachments,
    "attachment_url": _add_attachment,
    "attachment_type": _on_the_attachment(setattr, "content_type"),
    "attachment_width": _on_the_attachment(_set_whole_number, "width"),
    "attachment_height": _on_the_attachment(_set_whole_number, "height"),
    "attachment_alt_text": _on_the_attachment(setattr, "alt_text"),
}
