"""Joins the results of a batch of home feeds into messages that a client can take."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import TypeAlias

from fanfold.v1 import feed_pb2 as pb
from fanfold_server.api.statuses import as_message, for_caller
from fanfold_server.infra.errors import ReplyFull
from fanfold_server.infra.framing import frame, header
from fanfold_server.infra.limits import MAX_REPLY_BYTES

# A serialised GetHomeFeedResponse, or why there is none.
Outcome: TypeAlias = bytes | Exception


def batch_reply(outcomes: Sequence[Outcome]) -> bytes:
    """A BatchGetHomeFeedsResponse, with an error in place of each page that does not fit."""
    parts, room = list[bytes](), MAX_REPLY_BYTES
    for outcome in outcomes:
        outcome, size = _within(room, outcome)
        parts += _result(outcome, "BatchGetHomeFeeds")
        room -= size
    return b"".join(parts)


def stream_messages(outcomes: Mapping[int, Outcome]) -> Iterator[bytes]:
    """Packs the outcomes, keyed by request index, into as few StreamHomeFeedsResponses as fit."""
    parts, indexes, room = list[bytes](), list[int](), MAX_REPLY_BYTES
    for index, outcome in outcomes.items():
        outcome, size = _within(MAX_REPLY_BYTES, outcome)
        if size > room:
            yield _message(parts, indexes)
            parts, indexes, room = [], [], MAX_REPLY_BYTES
        parts += _result(outcome, "StreamHomeFeeds")
        indexes.append(index)
        room -= size
    yield _message(parts, indexes)


def _within(room: int, outcome: Outcome) -> tuple[Outcome, int]:
    """Returns the outcome and its size. A page larger than `room` is replaced by an error."""
    if not isinstance(outcome, bytes):
        return outcome, 0
    if len(outcome) > room:
        return ReplyFull(), 0
    return outcome, len(outcome)


def _message(results: list[bytes], indexes: list[int]) -> bytes:
    return b"".join([*results, pb.StreamHomeFeedsResponse(indexes=indexes).SerializeToString()])


def _result(outcome: Outcome, method: str) -> tuple[bytes, ...]:
    """One of a reply's `results`, in parts, so that a page is copied only once."""
    if isinstance(outcome, bytes):
        return _page_header(len(outcome)), outcome
    error = as_message(for_caller(outcome, method))
    return (frame(pb.HomeFeedResult(error=error).SerializeToString()),)


@lru_cache(maxsize=16_384)
def _page_header(size: int) -> bytes:
    feed = header(pb.HomeFeedResult.FEED_FIELD_NUMBER, size)
    return header(pb.BatchGetHomeFeedsResponse.RESULTS_FIELD_NUMBER, len(feed) + size) + feed
