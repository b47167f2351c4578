"""Checks on request fields. Each failure names its field, and never repeats the value."""

import math
import time
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal, Protocol, TypeVar

from google.protobuf.duration_pb2 import Duration
from google.protobuf.timestamp_pb2 import Timestamp

from fanfold.v1.feed_pb2 import FeedFilter, Include
from fanfold_hotpath.filters import Filter
from fanfold_hotpath.keywords import count_words
from fanfold_server.graph.keywords import MAX_KEYWORD_BYTES, MAX_KEYWORD_WORDS
from fanfold_server.infra import feed_ids
from fanfold_server.infra.errors import InvalidArgument
from fanfold_server.infra.limits import MAX_AFFINITY, MAX_ID_BYTES, storable
from fanfold_server.infra.settings import Settings
from fanfold_server.posts.limits import MAX_LABEL_BYTES, MAX_PAYLOAD_BYTES

_MAX_DWELL_MS = 3_600_000
_MAX_FEATURES = 128
_MAX_FEATURE_NAME_BYTES = 64
_MAX_FILTER_LABELS = 100
_INCLUDES = frozenset(filter(None, Include.values()))
# The end of the year 9999, which is as far as a Timestamp goes.
_LAST_SECOND = 253_402_300_799
# The app's clock may be ahead of this one.
CLOCK_SKEW_SECONDS = 60

_Given = TypeVar("_Given")
_Meant = TypeVar("_Meant")


class _Versioned(Protocol):
    source_version: int

    def HasField(self, name: Literal["source_version"], /) -> bool: ...  # noqa: N802


def required_id(field: str, value: str) -> str:
    if not value:
        raise InvalidArgument(field, "is required")
    return storable(field, value, MAX_ID_BYTES)


def optional_id(field: str, value: str) -> str:
    return value and storable(field, value, MAX_ID_BYTES)


def feed_id(field: str, value: str) -> str:
    """A topic's ID is given back in its one spelling."""
    if (value := feed_ids.canonical(required_id(field, value))) == "#":
        raise InvalidArgument(field, "must have a name after the #")
    return required_id(field, value)


def feed_account(value: str) -> str:
    """The account of the feed that a `feed_id` names."""
    return feed_ids.account_of(feed_id("feed_id", value))


def followed_feed(message: Any) -> str:
    """The account of the feed that a follow or a mute names in place of a `target_id`."""
    if message.target_id:
        raise InvalidArgument("feed_id", "must be empty when target_id is given")
    return feed_account(message.feed_id)


def hide_reposts(message: Any) -> bool | None:
    if message.hide_reposts and message.feed_id:
        raise InvalidArgument("hide_reposts", "is for an account, and not for a feed")
    return message.hide_reposts if message.HasField("hide_reposts") else None


def require_post_or_author(message: Any) -> None:
    if bool(message.post_id) == bool(message.author_id):
        raise InvalidArgument("post_id", "or author_id is required, but not both")


def labels(field: str, given: Sequence[str], limit: int) -> tuple[str, ...]:
    at_most(field, len(given), limit)
    for at, label in enumerate(given):
        if not storable(f"{field}[{at}]", label, MAX_LABEL_BYTES):
            raise InvalidArgument(f"{field}[{at}]", "must not be empty")
    return tuple(dict.fromkeys(given))


def keyword(value: str) -> str:
    if not (words := count_words(storable("keyword", value, MAX_KEYWORD_BYTES))):
        raise InvalidArgument("keyword", "is required, and must not be white space alone")
    if words > MAX_KEYWORD_WORDS:
        counted = "words, punctuation marks, or characters of a script with no spaces"
        raise InvalidArgument("keyword", f"must be at most {MAX_KEYWORD_WORDS} {counted}")
    return value


def feed_filter(given: FeedFilter) -> Filter | None:
    """None if it passes every post."""
    if not given.ListFields():
        return None
    return Filter(
        labels("filter.labels", given.labels, _MAX_FILTER_LABELS),
        labels("filter.excluded_labels", given.excluded_labels, _MAX_FILTER_LABELS),
        given.exclude_replies,
        given.exclude_reposts,
        given.only_media,
    )


def known(field: str, value: _Given, meanings: Mapping[_Given, _Meant]) -> _Meant:
    """What a value of an enum means."""
    if value not in meanings:
        raise InvalidArgument(field, "is not one that this server knows")
    return meanings[value]


def all_known(field: str, values: Sequence[int], allowed: Collection[int]) -> list[int]:
    """The distinct values of a repeated enum, ascending."""
    if not values:
        return []
    if not (distinct := set(values)).issubset(allowed):
        raise InvalidArgument(field, "has a value that this server does not know")
    return sorted(distinct)


def user_payload(given: Any) -> bytes | None:
    if len(given.payload) > MAX_PAYLOAD_BYTES:
        raise InvalidArgument("payload", f"must be at most {MAX_PAYLOAD_BYTES:,} bytes")
    return given.payload if given.HasField("payload") else None


def includes(given: Sequence[int]) -> int:
    """The bit of each Include."""
    return sum(1 << it for it in all_known("include", given, _INCLUDES)) if given else 0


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
    if given.seconds > time.time() + grace_seconds:
        raise InvalidArgument(field, "must not be in the future")
    return microseconds(field, given)


def microseconds(field: str, given: Timestamp) -> int:
    seconds, nanos = given.seconds, given.nanos
    if not (1 <= seconds <= _LAST_SECOND and 0 <= nanos < 10**9):
        raise InvalidArgument(field, "must be a valid time, after the start of 1970")
    return seconds * 10**6 + nanos // 1000


def expire_time(request: Any) -> int | None:
    """In microseconds since 1970, kept to the millisecond."""
    if not request.HasField("expire_time"):
        return None
    # Postgres converts it through a float, which could round it into the year 10000.
    return min(
        microseconds("expire_time", request.expire_time) // 1000 * 1000, _LAST_SECOND * 10**6
    )


def expire_ms(request: Any) -> int:
    """In Unix milliseconds, or 0 if there is none."""
    ends = expire_time(request)
    return 0 if ends is None else max(1, ends // 1000)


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
