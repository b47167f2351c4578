"""Protobuf's JSON mapping, by protobuf-py.

The protobuf package's own is slower, and takes text that is not base64 as if it were, dropping
the characters that do not fit.
"""

from collections.abc import Iterable
from functools import cache
from typing import Any

import protobuf
from google.protobuf import descriptor_pb2
from google.protobuf.descriptor import Descriptor, FileDescriptor
from protobuf.wkt import FileDescriptorSet


def to_json(descriptor: Descriptor, data: bytes) -> bytes:
    return class_of(descriptor).from_binary(data).to_json().encode()


@cache
def class_of(descriptor: Descriptor) -> type[protobuf.Message[Any]]:
    """protobuf-py's class for one of the stubs' messages."""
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
