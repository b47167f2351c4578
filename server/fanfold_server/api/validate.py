"""Checks on request fields. Each failure names its field, and never repeats the value."""

import math
import time
from collections.abc import Mapping
from typing import Literal, Protocol

from google.protobuf.duration_pb2 import Duration
from google.protobuf.timestamp_pb2 import Timestamp

from fanfold_server.infra.errors import InvalidArgument
from fanfold_server.infra.limits import MAX_AFFINITY, MAX_ID_BYTES, storable
from fanfold_server.infra.settings import Settings

_MAX_DWELL_MS = 3_600_000
_MAX_FEATURES = 128
_MAX_FEATURE_NAME_BYTES = 64


class _Versioned(Protocol):
    source_version: int

    def HasField(self, name: Literal["source_version"], /) -> bool: ...  # noqa: N802


def required_id(field: str, value: str) -> str:
    if not value:
        raise InvalidArgument(field, "is required")
    return storable(field, value, MAX_ID_BYTES)


def optional_id(field: str, value: str) -> str:
    return value and storable(field, value, MAX_ID_BYTES)


def user_and_target(user_id: str, target_id: str) -> tuple[str, str]:
    if required_id("user_id", user_id) == required_id("target_id", target_id):
        raise InvalidArgument("target_id", "must not be the same as user_id")
    return user_id, target_id


def page_size(value: int, settings: Settings) -> int:
    if value < 0:
        raise InvalidArgument("page_size", "must not be negative")
    return min(value or settings.page_size, settings.max_page_size)


def at_most(field: str, count: int, limit: int) -> None:
    if count > limit:
        raise InvalidArgument(field, f"must hold at most {limit:,} items")


def version_of(request: _Versioned) -> int | None:
    if not request.HasField("source_version"):
        return None
    if request.source_version < 0:
        raise InvalidArgument("source_version", "must not be negative")
    return request.source_version


def affinity(field: str, value: float) -> float:
    if not abs(value) <= MAX_AFFINITY:
        raise InvalidArgument(field, f"must be from -{MAX_AFFINITY:,} to {MAX_AFFINITY:,}")
    return value


def reaction_kind(given: str, settings: Settings) -> str:
    kinds = settings.reaction_kinds
    if (kind := given or kinds[0]) not in kinds:
        raise InvalidArgument("kind", f"must be one of {', '.join(kinds)}")
    return kind


def past(field: str, given: Timestamp, grace_seconds: float = 0) -> int:
    """Checks that the time is not in the future, and returns it in microseconds since 1970."""
    seconds, nanos = given.seconds, given.nanos
    if seconds < 1 or not 0 <= nanos < 10**9:
        raise InvalidArgument(field, "must be a valid time, after the start of 1970")
    if seconds > time.time() + grace_seconds:
        raise InvalidArgument(field, "must not be in the future")
    return seconds * 10**6 + nanos // 1000


def dwell_ms(field: str, dwell: Duration) -> int:
    if dwell.seconds < 0 or dwell.nanos < 0:
        raise InvalidArgument(field, "must not be negative")
    return min(dwell.seconds * 1000 + dwell.nanos // 1_000_000, _MAX_DWELL_MS)


def features(given: Mapping[str, float]) -> dict[str, float]:
    """Sorted, so that a retry has the same fingerprint."""
    at_most("features", len(given), _MAX_FEATURES)
    for name, value in given.items():
        if not 0 < len(name.encode()) <= _MAX_FEATURE_NAME_BYTES or "\0" in name:
            problem = f"must have names of 1 to {_MAX_FEATURE_NAME_BYTES} bytes, with no NUL"
            raise InvalidArgument("features", problem)
        if not math.isfinite(value):
            raise InvalidArgument("features", "must be finite numbers")
    return dict(sorted(given.items()))
