"""A call, as the `_*_calls` modules build it from a method's arguments."""

import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Generic, TypeVar

from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from fanfold.v1.feed_pb2 import Include

Reply = TypeVar("Reply", bound=Message)
Includes = Iterable[Include.ValueType]


@dataclass(frozen=True, slots=True)
class Call(Generic[Reply]):
    """A request that is safe to send more than once. Its type tells which RPC takes it."""

    request: Message
    reply_type: type[Reply]
    timeout: float | None


def or_new(request_id: str) -> str:
    return request_id or str(uuid.uuid4())


def one_or_many(given: Iterable[str] | None) -> Iterable[str] | None:
    """A lone string is one value. Protobuf would make a value of each of its letters."""
    return [given] if given and isinstance(given, str) else given


def timestamp(name: str, time: datetime | None) -> Timestamp | None:
    if time is None:
        return None
    if time.utcoffset() is None:
        raise ValueError(f"{name} needs a time zone")
    stamp = Timestamp()
    stamp.FromDatetime(time)
    return stamp
