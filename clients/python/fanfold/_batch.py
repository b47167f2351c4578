"""One batch of home-feed reads: what fits in it, and what each read gets from its stream."""

import copy
import math
from collections.abc import Callable

from grpc import StatusCode

from fanfold._calls import Call
from fanfold._errors import FanfoldError, error_from_result
from fanfold._retries import Attempts
from fanfold.v1 import feed_pb2 as feed

MAX_REQUESTS = 100
MAX_ITEMS = 2_000
# The server takes 16 MiB, but a proxy may take as little as 1 MiB.
MAX_BYTES = 512 * 2**10
DEFAULT_PAGE_SIZE = 20

_MAX_TIMEOUT_SECONDS = (2**32 - 1) // 1000  # The most that `timeouts_ms` can hold.

# None tells the caller to send its request alone.
Outcome = feed.GetHomeFeedResponse | FanfoldError | None


class Read:
    """One attempt at one page. `wake` tells its caller that `outcome` is set."""

    def __init__(
        self, request: feed.GetHomeFeedRequest, attempts: Attempts, wake: Callable[[], object]
    ) -> None:
        self.request = request
        self.attempts = attempts
        # The size is not capped here, since the largest page is a setting of the server.
        self.items = max(0, request.page_size) or DEFAULT_PAGE_SIZE
        self.size_bytes = request.ByteSize()
        self.is_waiting = True
        self.outcome: Outcome = None
        self._wake = wake

    def settle(self, outcome: Outcome) -> None:
        if self.is_waiting:
            self.is_waiting, self.outcome = False, outcome
            self._wake()

    def expire(self) -> None:
        self.settle(FanfoldError(StatusCode.DEADLINE_EXCEEDED, "Deadline Exceeded"))


class Batch:
    def __init__(self) -> None:
        self.reads: list[Read] = []
        self.left_at = 0.0
        #: Ends its stream, once it has one.
        self.cancel: Callable[[], object] = lambda: None
        self._items = 0
        self._size_bytes = 0
        self._results = 0

    def has_room(self, read: Read) -> bool:
        return (
            self._items + read.items <= MAX_ITEMS
            and self._size_bytes + read.size_bytes <= MAX_BYTES
        )

    def add(self, read: Read) -> None:
        self.reads.append(read)
        self._items += read.items
        self._size_bytes += read.size_bytes

    def is_awaited(self) -> bool:
        return any(read.is_waiting for read in self.reads)

    def lacks_results(self) -> bool:
        return self._results < len(self.reads)

    def call(self) -> Call[feed.StreamHomeFeedsResponse]:
        """Builds the call, whose deadline is the latest of its reads'. None means no deadline."""
        seconds = [read.attempts.seconds_left() for read in self.reads]
        request = feed.StreamHomeFeedsRequest(
            requests=[read.request for read in self.reads],
            timeouts_ms=[
                max(1, math.ceil(each * 1000)) if each <= _MAX_TIMEOUT_SECONDS else 0
                for each in seconds
            ],
        )
        timeout = max(seconds) if max(seconds) <= _MAX_TIMEOUT_SECONDS else None
        return Call(request, feed.StreamHomeFeedsResponse, timeout)

    def take(self, message: feed.StreamHomeFeedsResponse) -> None:
        for index, result in zip(message.indexes, message.results, strict=False):
            if index < len(self.reads):
                self._results += 1
                self.reads[index].settle(_outcome_of(result))

    def settle_rest(self, error: FanfoldError | None) -> None:
        """Gives each waiting read its own copy of the error. With None, each is sent alone."""
        for read in self.reads:
            if read.is_waiting:
                read.settle(copy.copy(error))


def _outcome_of(result: feed.HomeFeedResult) -> Outcome:
    if result.HasField("feed"):
        return result.feed
    # A page too large for a batch's message still fits in a plain reply.
    return None if result.error.reason == "REPLY_FULL" else error_from_result(result.error)
