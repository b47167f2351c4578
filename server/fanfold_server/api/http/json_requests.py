"""Parses a request from JSON, or names the field that is wrong, without repeating its value."""

import codecs
import json
from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

import pydantic_core
from google.protobuf.descriptor import Descriptor
from google.protobuf.descriptor_pb2 import DescriptorProto
from google.protobuf.message import Message

from fanfold_server.api.http.json_mapping import class_of
from fanfold_server.infra.errors import InvalidArgument

# Each takes microseconds to convert, and 4 MiB holds over a million empty ones.
_MAX_OBJECTS = 100_000
_MAX_KEY_CHARACTERS = 64
_EXAMPLES = {
    "google.protobuf.Timestamp": 'a time such as "2030-01-31T09:00:00Z"',
    "google.protobuf.Duration": 'a duration such as "1.5s"',
    "google.protobuf.FieldMask": 'a string of names such as "text,mentionedUserIds"',
}


class _Field(NamedTuple):
    name: str
    # The name of its oneof, or else its own. Two keys of an object cannot share one.
    place: str
    is_list: bool
    # Set if its values are messages of Fanfold's.
    inner: Descriptor | None
    expected: str


class _Object(NamedTuple):
    descriptor: Descriptor
    keys: dict[str, Any]
    # Empty, or ending in a dot.
    path: str


def parse_json(request_class: type[Message], data: bytes) -> Message:
    descriptor: Any = request_class.DESCRIPTOR
    data = data.removeprefix(codecs.BOM_UTF8)
    try:
        # This parser limits the depth. Deep nesting overflows protobuf-py's stack.
        value = pydantic_core.from_json(data, allow_inf_nan=False)
    except ValueError as error:
        raise InvalidArgument("request", f"is not JSON: {error}") from None
    objects = list(islice(_objects_in(descriptor, value, ""), _MAX_OBJECTS + 1))
    if len(objects) > _MAX_OBJECTS:
        raise InvalidArgument("request", f"must have at most {_MAX_OBJECTS:,} JSON objects")
    # Only this parser shows the keys that an object repeats.
    json.loads(data, object_pairs_hook=_refuse_repeats, parse_int=str)
    if (binary := _as_binary(descriptor, value)) is None:
        raise next(
            filter(None, map(_misfit_in, objects)), InvalidArgument("request", "is malformed")
        )
    return request_class.FromString(binary)


def _objects_in(descriptor: Descriptor, value: object, path: str) -> Iterator[_Object]:
    """Refuses any key that would be dropped: a misspelt `audience` would make a post public."""
    if not isinstance(value, dict):
        raise InvalidArgument(path[:-1] or "request", "must be a JSON object")
    yield _Object(descriptor, value, path)
    fields, keys_by_place = _fields_of(descriptor), dict[str, str]()
    for key, given in value.items():
        if not (field := fields.get(key)):
            name = path + key[:_MAX_KEY_CHARACTERS]
            raise InvalidArgument(name, f"is not a field of {descriptor.name}")
        if given is None:
            continue
        name = path + field.name
        if (other := keys_by_place.setdefault(field.place, key)) != key:
            raise InvalidArgument(name, f"cannot go with {other}")
        if field.inner and not field.is_list:
            yield from _objects_in(field.inner, given, f"{name}.")
        elif field.inner:
            if not isinstance(given, list):
                raise InvalidArgument(name, "must be a list")
            for at, item in enumerate(given):
                yield from _objects_in(field.inner, item, f"{name}[{at}].")


def _refuse_repeats(pairs: list[tuple[str, object]]) -> None:
    if len(dict(pairs)) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise InvalidArgument(key[:_MAX_KEY_CHARACTERS], "is given twice")


def _as_binary(descriptor: Descriptor, value: object) -> bytes | None:
    try:
        return class_of(descriptor).from_json(pydantic_core.to_json(value)).to_binary()
    except (ValueError, TypeError, OverflowError):
        return None


def _misfit_in(it: _Object) -> InvalidArgument | None:
    fields = _fields_of(it.descriptor)
    plain = {key: given for key, given in it.keys.items() if not fields[key].inner}
    if plain and _as_binary(it.descriptor, plain) is None:
        for key, given in plain.items():
            if _as_binary(it.descriptor, {key: given}) is None:
                return InvalidArgument(
                    it.path + fields[key].name, f"must be {fields[key].expected}"
                )
    return None


@cache
def _fields_of(descriptor: Descriptor) -> dict[str, _Field]:
    """By both spellings of their names."""
    fields, declared = {}, DescriptorProto()
    descriptor.CopyToProto(declared)
    for each in declared.field:
        field: Any = descriptor.fields_by_name[each.name]
        inner, is_list = field.message_type, each.label == each.LABEL_REPEATED
        expected = f"a list, with each item {_expected(field)}" if is_list else _expected(field)
        if inner and inner.GetOptions().map_entry:
            expected = f"an object, with each value {_expected(inner.fields_by_name['value'])}"
            inner = None
        elif inner and inner.file.package == "google.protobuf":
            inner = None
        place = (field.containing_oneof or field).name
        fields[field.name] = fields[field.json_name] = _Field(
            field.name, place, is_list, inner, expected
        )
    return fields


def _expected(field: Any) -> str:
    if field.enum_type:
        return f"one of {', '.join(field.enum_type.values_by_name)}"
    if field.message_type:
        return _EXAMPLES.get(field.message_type.full_name, f"a {field.message_type.name}")
    return {
        field.TYPE_STRING: "a string",
        field.TYPE_BYTES: "a string of base64",
        field.TYPE_BOOL: "true or false",
        field.TYPE_FLOAT: "a number",
        field.TYPE_DOUBLE: "a number",
    }.get(field.type, "a whole number in its range")
