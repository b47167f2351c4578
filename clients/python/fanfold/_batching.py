"""When home-feed reads are batched, and when a batch leaves. Both clients follow these rules.

The client is busy from when it sends a read or a batch until the first answer to that call. Reads
that arrive meanwhile gather in the open batch, which leaves when the answer comes, when it is full,
or after a short wait. Only the latest call counts, so a stuck reader delays one batch at most.

A batcher makes one attempt at a read. Retries are the caller's.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from time import monotonic
from typing import Any

from grpc import StatusCode

from fanfold._batch import MAX_BYTES, MAX_ITEMS, Batch, Read
from fanfold._calls import Call
from fanfold._errors import FanfoldError, closed_error
from fanfold.v1 import feed_pb2 as feed

# The open batch waits twice as long as the last answer took, within these bounds. A fixed short
# wait would make batches small just when the server is busy.
SHORTEST_WAIT_SECONDS = 0.002
LONGEST_WAIT_SECONDS = 0.010
# A read with less time than this cannot afford to wait for others.
URGENT_SECONDS = 0.020
# After a refusal, reads go alone for this long, since the next batch would probably be refused too.
PAUSE_SECONDS = 5

# If a whole batch fails with one of these, its reads might succeed alone. The batch may be too
# large, name a reader other than the JWT's subject, or meet a proxy that does not route the RPC.
_REFUSALS = (
    StatusCode.INVALID_ARGUMENT,
    StatusCode.RESOURCE_EXHAUSTED,
    StatusCode.PERMISSION_DENIED,
    StatusCode.UNIMPLEMENTED,
    StatusCode.INTERNAL,
)

OpenStream = Callable[[Call[feed.StreamHomeFeedsResponse]], Any]


class Batcher(ABC):
    """The batching rules, with no blocking or locking. A subclass waits, and reads the streams."""

    def __init__(self, open_stream: OpenStream, max_size: int) -> None:
        self._open_stream = open_stream
        self._max_size = max_size
        self._open: Batch | None = None
        self._unanswered: Batch | None = None  # The latest to leave, until its first answer.
        self._wait_seconds = SHORTEST_WAIT_SECONDS
        self._paused_until = 0.0
        self._closed = False

    @abstractmethod
    def _on_open(self, batch: Batch) -> None:
        """Arranges for the new batch to depart, after `_wait_seconds` at the latest."""

    @abstractmethod
    def _on_idle(self) -> None:
        """Arranges for the open batch to depart now."""

    @abstractmethod
    def _on_departure(self, batch: Batch) -> None:
        """Opens the batch's stream, if any of its reads still waits."""

    def _accepts(self, read: Read) -> bool:
        return (
            read.items <= MAX_ITEMS
            and read.size_bytes <= MAX_BYTES
            and read.attempts.seconds_left() >= URGENT_SECONDS
            and monotonic() >= self._paused_until
            and not self._closed
        )

    def _join(self, read: Read) -> Batch:
        if self._open and not self._open.has_room(read):
            self._depart()
        batch = self._open = self._open or Batch()
        batch.add(read)
        if len(batch.reads) >= self._max_size:
            self._depart()
        elif len(batch.reads) == 1:
            self._on_open(batch)
        return batch

    def _depart(self) -> None:
        if not (batch := self._open):
            return
        batch.reads = [read for read in batch.reads if read.is_waiting]
        self._open = None
        if batch.reads:
            self._unanswered, batch.left_at = batch, monotonic()
        if len(batch.reads) == 1:
            batch.settle_rest(None)
        self._on_departure(batch)

    def _receive(self, batch: Batch, message: feed.StreamHomeFeedsResponse) -> None:
        batch.take(message)
        self._note_answer(batch)
        self._cancel_if_abandoned(batch)

    def _end(self, batch: Batch, error: FanfoldError | None) -> None:
        """Deals with the reads that the stream did not answer."""
        # A retry hint means that the server is overloaded, and single calls would only add to that.
        if error and (error.code not in _REFUSALS or error.retry_after_seconds is not None):
            batch.settle_rest(error)
        elif batch.is_awaited():
            self._paused_until = monotonic() + PAUSE_SECONDS
            batch.settle_rest(None)

    def _page_of(self, read: Read) -> feed.GetHomeFeedResponse | None:
        """The page of a settled read, or None if it is to be sent alone."""
        if isinstance(read.outcome, FanfoldError):
            raise read.outcome
        if read.outcome is None and self._closed:
            raise closed_error()
        return read.outcome

    def _leave(self, batch: Batch, read: Read) -> None:
        """Every caller must call this as it returns, whether it was answered or gave up."""
        read.is_waiting = False
        if not batch.is_awaited():
            self._note_answer(batch)
            self._cancel_if_abandoned(batch)

    def _note_answer(self, batch: Batch) -> None:
        if batch is self._unanswered:
            self._unanswered = None
            took = monotonic() - batch.left_at
            self._wait_seconds = min(max(2 * took, SHORTEST_WAIT_SECONDS), LONGEST_WAIT_SECONDS)
            if self._open:
                self._on_idle()

    def _cancel_if_abandoned(self, batch: Batch) -> None:
        # A stream that has given every result is left to end, which costs the server less.
        if batch.lacks_results() and not batch.is_awaited():
            batch.cancel()

    def _shut(self, batches: list[Batch]) -> None:
        self._closed = True
        for batch in [*batches, self._open] if self._open else batches:
            batch.settle_rest(closed_error())
            batch.cancel()
        self._depart()
