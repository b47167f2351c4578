"""Output for terminals and for programs. Users' text is never read as markup or as controls."""

import json
import re
from collections.abc import Iterable
from typing import Any

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp
from rich.console import Console

from fanfold.v1.feed_pb2 import DegradedReason

# Controls, line separators, the marks that reorder text, and undecoded bytes. Joiners stay, since
# emoji and several scripts need them.
_UNSAFE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u206f\ud800-\udfff]"
)
_LONG_INTEGERS = (FieldDescriptor.CPPTYPE_INT64, FieldDescriptor.CPPTYPE_UINT64)


def console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def printable(text: str) -> str:
    """One line, with whatever a terminal would act on spelled out as an escape."""
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def say(line: str) -> None:
    console().print(printable(line))


def say_payload(payload: bytes) -> None:
    """The app's own bytes, which are often text, on one indented line."""
    if payload:
        say("  " + payload.decode(errors="backslashreplace"))


def note(line: str) -> None:
    """To stderr, so that it stays out of piped results."""
    console(stderr=True).print(printable(line))


def report(reply: Message, summary: str, as_json: bool) -> None:
    if as_json:
        print_json(reply)
    else:
        say(summary)


def show_page(page: Message, lines: Iterable[str], if_empty: str, as_json: bool) -> None:
    """Prints one page of a list, and then how to get the next page if there is one."""
    if as_json:
        print_json(page)
        return
    rows = list(lines)
    for row in rows:
        say(row)
    note_end_of_page(getattr(page, "next_page_token", ""), len(rows), if_empty)


def note_end_of_page(next_page_token: str, shown: int, if_empty: str) -> None:
    if next_page_token:
        note(f"For more, add --page-token={next_page_token}")
    elif not shown:
        note(if_empty)


def note_degraded(what: str, reasons: Iterable[DegradedReason.ValueType]) -> None:
    for reason in reasons:
        # A newer server may give a reason that this version has no name for.
        name = DegradedReason.Name(reason) if reason in DegradedReason.values() else reason
        note(f"This {what} is incomplete: {name}")


def utc(time: Timestamp) -> str:
    return f"{time.ToDatetime():%Y-%m-%d %H:%M:%S} UTC"


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def print_json(result: Message | dict[str, Any]) -> None:
    print(json_line(result))


def json_line(result: Message | dict[str, Any]) -> str:
    # ASCII output escapes every control and reordering mark.
    return json.dumps(_fields_of(result) if isinstance(result, Message) else result)


def _fields_of(message: Message) -> dict[str, Any]:
    fields = MessageToDict(
        message, preserving_proto_field_name=True, always_print_fields_with_no_presence=True
    )
    return _plain(fields, message.DESCRIPTOR)


def _plain(fields: dict[str, Any], descriptor: Any) -> dict[str, Any]:
    """Protobuf's JSON quotes 64-bit integers and omits unset fields. Scripts want neither."""
    return {field.name: _plain_value(fields.get(field.name), field) for field in descriptor.fields}


def _plain_value(value: Any, field: Any) -> Any:
    if isinstance(value, list):
        return [_plain_value(element, field) for element in value]
    if isinstance(value, dict) and field.message_type.GetOptions().map_entry:
        values = field.message_type.fields_by_name["value"]
        return {key: _plain_value(value[key], values) for key in sorted(value)}
    if isinstance(value, dict):
        return _plain(value, field.message_type)
    if isinstance(value, str) and field.cpp_type in _LONG_INTEGERS:
        return int(value)
    return value
