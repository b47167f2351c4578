"""Protobuf's JSON mapping, by protobuf-py.

The protobuf package's own is slower, and takes text that is not base64 as if it were, dropping
the characters that do not fit.
"""

import codecs
from collections.abc import Iterable
from functools import cache
from typing import Any

import protobuf
import pydantic_core
from google.protobuf import descriptor_pb2
from google.protobuf.descriptor import Descriptor, FileDescriptor
from google.protobuf.message import Message
from protobuf.wkt import FileDescriptorSet

from fanfold_server.infra.errors import InvalidArgument

_REFUSALS = (ValueError, TypeError, OverflowError)
_MAX_KEY_CHARACTERS = 64


def converted(descriptor: Descriptor, data: bytes) -> protobuf.Message[Any]:
    """A serialised message, as protobuf-py's object."""
    return _class_of(descriptor).from_binary(data)


def to_json(descriptor: Descriptor, data: bytes) -> bytes:
    return converted(descriptor, data).to_json().encode()


def parse_json(request_class: type[Message], data: bytes) -> Message:
    """Refuses an unknown key, since a misspelt `audience` would make a post public."""
    data = data.removeprefix(codecs.BOM_UTF8)
    descriptor: Any = request_class.DESCRIPTOR
    try:
        # This parser limits the depth. Deep nesting overflows protobuf-py's stack.
        value = pydantic_core.from_json(data, allow_inf_nan=False)
    except ValueError as error:
        raise InvalidArgument("request", f"is not JSON: {error}") from None
    try:
        return request_class.FromString(_parsed(descriptor, data).to_binary())
    except _REFUSALS:
        raise _fault_in(descriptor, value, "") from None


def _parsed(descriptor: Descriptor, data: bytes) -> protobuf.Message[Any]:
    return _class_of(descriptor).from_json(data, ignore_unknown_fields=False)


def _fits(descriptor: Descriptor, value: object) -> bool:
    try:
        _parsed(descriptor, pydantic_core.to_json(value)).to_binary()
    except _REFUSALS:
        return False
    return True


def _fault_in(descriptor: Descriptor, value: object, path: str) -> InvalidArgument:
    """Names the field of a message that was refused. The library's error may quote its value."""
    if not isinstance(value, dict):
        return InvalidArgument(path or "request", "must be a JSON object")
    prefix = path and f"{path}."
    for key, given in value.items():
        field = descriptor.fields_by_camelcase_name.get(key) or descriptor.fields_by_name.get(key)
        if not field:
            name = prefix + key[:_MAX_KEY_CHARACTERS]
            return InvalidArgument(name, f"is not a field of {descriptor.name}")
        if _fits(descriptor, {key: given}):
            continue
        name, inner = prefix + field.name, field.message_type
        if inner and inner.file.package != "google.protobuf" and not inner.GetOptions().map_entry:
            if field.name not in _lists_in(descriptor):
                return _fault_in(inner, given, name)
            if isinstance(given, list):
                at = _first_misfit(descriptor, key, given)
                return _fault_in(inner, given[at], f"{name}[{at}]")
        return InvalidArgument(name, f"must be {_expected(descriptor, field)}")
    return InvalidArgument(path or "request", "sets more than one field of a oneof")


def _first_misfit(descriptor: Descriptor, key: str, items: list[object]) -> int:
    """Halves the list, since a call for each item of a long one would hold up other callers."""
    low, high = 0, len(items)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if _fits(descriptor, {key: items[low:middle]}) else (low, middle)
    return low


@cache
def _lists_in(descriptor: Descriptor) -> set[str]:
    message = descriptor_pb2.DescriptorProto()
    descriptor.CopyToProto(message)
    return {field.name for field in message.field if field.label == field.LABEL_REPEATED}


def _expected(descriptor: Descriptor, field: Any) -> str:
    inner = field.message_type
    if inner and inner.GetOptions().map_entry:
        return f"an object, with each value {_expected(inner, inner.fields_by_name['value'])}"
    if field.enum_type:
        one = f"one of {', '.join(field.enum_type.values_by_name)}"
    elif inner:
        one = {
            "Timestamp": 'a time such as "2030-01-31T09:00:00Z"',
            "Duration": 'a duration such as "1.5s"',
        }.get(inner.name, f"a {inner.name}")
    else:
        one = {
            field.TYPE_STRING: "a string",
            field.TYPE_BYTES: "a string of base64",
            field.TYPE_BOOL: "true or false",
            field.TYPE_FLOAT: "a number",
            field.TYPE_DOUBLE: "a number",
        }.get(field.type, "a whole number in its range")
    return f"a list, with each item {one}" if field.name in _lists_in(descriptor) else one


@cache
def _class_of(descriptor: Descriptor) -> type[protobuf.Message[Any]]:
    message = _registry_of(descriptor.file).message(descriptor.full_name)
    assert message
    return message.type


@cache
def _registry_of(file: FileDescriptor) -> protobuf.Registry:
    files = descriptor_pb2.FileDescriptorSet()
    for each in dict.fromkeys(_with_imports(file)):
        copy = files.file.add()
        copy.ParseFromString(each.serialized_pb)
        _name_json_fields(copy.message_type, each.message_types_by_name)
    return FileDescriptorSet.from_binary(files.SerializeToString()).to_registry()


def _with_imports(file: FileDescriptor) -> list[FileDescriptor]:
    return [*(each for imported in file.dependencies for each in _with_imports(imported)), file]


def _name_json_fields(messages: Iterable[descriptor_pb2.DescriptorProto], by_name: Any) -> None:
    """The stubs leave these names out, and protobuf-py does not work them out."""
    for message in messages:
        descriptor = by_name[message.name]
        for field in message.field:
            field.json_name = descriptor.fields_by_name[field.name].json_name
        _name_json_fields(message.nested_type, descriptor.nested_types_by_name)
