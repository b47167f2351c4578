"""Makes calls under a fault, and counts how they end."""

import asyncio
import random
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TypeVar

from grpc import StatusCode

from fanfold import FanfoldError
from fanfold.v1.feed_pb2 import GetHomeFeedResponse, GetProfileFeedResponse
from fanfold_loadtest.chaos.ledger import Shown

Reply = TypeVar("Reply")
Page = GetHomeFeedResponse | GetProfileFeedResponse

DEADLINE_SECONDS = 2
_RETRY_SECONDS = 0.25
EXCUSED = {StatusCode.UNAVAILABLE, StatusCode.DEADLINE_EXCEEDED, StatusCode.RESOURCE_EXHAUSTED}


@dataclass
class Tally:
    """How the calls ended during one fault. Each attempt counts as a call."""

    calls: int = 0
    errors: Counter[str] = field(default_factory=Counter)
    degraded: int = 0
    problems: list[str] = field(default_factory=list)
    # Pages that showed what their reader may not see.
    leaks: list[str] = field(default_factory=list)
    last_trouble: float = 0
    last_kind: str = ""

    def note_trouble(self, kind: str) -> None:
        self.last_trouble, self.last_kind = time.monotonic(), kind

    async def attempt(self, call: Callable[[], Awaitable[Reply]]) -> Reply | None:
        self.calls += 1
        try:
            reply = await call()
        except FanfoldError as error:
            self.errors[error.code.name] += 1
            self.note_trouble(error.reason or error.code.name)
            # An error with no reason comes from gRPC, for a broken connection, and not from the
            # server.
            if error.code not in EXCUSED and error.reason:
                self.problems.append(f"a call failed with {error}")
            return None
        if getattr(reply, "degraded", None):
            self.degraded += 1
            self.note_trouble("a degraded page")
        return reply

    async def insist(self, call: Callable[[], Awaitable[Reply]]) -> Reply:
        """Repeats the call until it succeeds. The run's time limits bound this."""
        pause_seconds = _RETRY_SECONDS
        while (reply := await self.attempt(call)) is None:
            await asyncio.sleep(pause_seconds * random.uniform(0.5, 1))
            pause_seconds = min(2 * pause_seconds, 1)
        return reply

    async def to_the_end(self, read: Callable[[str], Awaitable[Page]]) -> tuple[list[Shown], Page]:
        """Every item of a scroll or a refresh, and its last page. `read` takes a page token."""
        items: list[Shown] = []
        token, asked = "", 0.0

        def read_next() -> Awaitable[Page]:
            nonlocal asked
            asked = time.monotonic()
            return read(token)

        while True:
            page = await self.insist(read_next)
            items += shown_by(page, asked)
            if not (token := page.next_page_token):
                return items, page


def shown_by(page: Page, asked: float) -> list[Shown]:
    answered, may_repeat = time.monotonic(), getattr(page, "may_repeat", False)
    return [
        Shown(item.post.text, asked, answered, item.catch_up, may_repeat)
        for item in page.items
        if not item.HasField("ad")
    ]
