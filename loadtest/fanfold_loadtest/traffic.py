"""Turns each arrival into calls, and records how they went."""

import time
from collections import deque
from collections.abc import Callable
from functools import partial
from random import Random
from typing import TypeVar, assert_never

from google.protobuf.message import Message
from grpc import StatusCode

from fanfold import Client, FanfoldError
from fanfold.v1.feed_pb2 import GetHomeFeedResponse, GetProfileFeedResponse, ReactResponse
from fanfold_loadtest.audience import Audience, Reader
from fanfold_loadtest.content import post_text
from fanfold_loadtest.plan import RECENT_POSTS, Plan
from fanfold_loadtest.samples import Samples
from fanfold_loadtest.schedule import Arrival, Kind
from fanfold_loadtest.seeding import PostRef

_MAX_REFRESH_PAGES = 100
_RECENT_SIGHTS = 256

Reply = TypeVar("Reply", bound=Message)
Listener = Callable[[Kind, float, FanfoldError | None], None]


class Traffic:
    """Its clock starts when it is made. Calls may overlap in greenlets, but not in threads."""

    def __init__(self, plan: Plan, client: Client, samples: Samples, listener: Listener) -> None:
        self._plan = plan
        self._client = client
        self._samples = samples
        self._listener = listener
        self._rng = Random(plan.seed)
        self._audience = Audience(plan.warm_readers, self._rng)
        self._recent_posts = deque(plan.recent_posts, maxlen=RECENT_POSTS)
        # (reader, post) from the latest pages, for reactions.
        self._sights: deque[tuple[str, str]] = deque(maxlen=_RECENT_SIGHTS)
        self._deleted: set[str] = set()
        self._viral_post_id = ""
        self._started = time.monotonic()

    def now(self) -> float:
        return time.monotonic() - self._started

    def send(self, arrival: Arrival) -> None:
        """Makes the call for an arrival.

        If no reader or post suits it, it counts as offered but not achieved.
        """
        due, kind, user, target = arrival
        self._samples.calls[kind].offered += 1
        self._samples.send_delays_ms.append((self.now() - due) * 1000)
        match kind:
            case Kind.FIRST_PAGE:
                self._scroll(kind, due, self._audience.anyone())
            case Kind.COLD_PAGE:
                if self._scroll(kind, due, reader := Reader(user)):
                    self._audience.join(reader)
            case Kind.SCROLL:
                if scroll := self._audience.take_scroll():
                    self._scroll(kind, due, *scroll)
            case Kind.REFRESH | Kind.REFRESH_PAGE:
                if refreshing := self._audience.start_refresh(self.now()):
                    self._refresh(due, refreshing)
                    self._audience.end_refresh(refreshing, self.now())
            case Kind.PROFILE | Kind.VIRAL_PROFILE:
                view = partial(self._client.get_profile_feed, target, viewer_id=user)
                if page := self._timed(kind, due, view):
                    self._count_page(kind, due, page)
            case Kind.POST | Kind.VIRAL_POST:
                self._post(kind, due, user)
            case Kind.REACTION:
                self._react_to_something_seen(due)
            case Kind.VIRAL_REACTION:
                if self._viral_post_id:
                    self._timed(kind, due, partial(self._client.react, user, self._viral_post_id))
            case Kind.DELETE:
                if self._recent_posts:
                    self._recent_posts.remove(post := self._rng.choice(self._recent_posts))
                    self._deleted.add(post.post_id)
                    self._timed(kind, due, partial(self._client.delete_post, *post))
            case Kind.FOLLOW:
                self._timed(kind, due, partial(self._client.follow, user, target))
            case Kind.UNFOLLOW:
                self._timed(kind, due, partial(self._client.unfollow, user, target))
            case Kind.STATUS:
                self._sample_lag(due)
            case _:
                assert_never(kind)

    def abandon(self, arrival: Arrival) -> None:
        """Gives up on a call, and counts its wait as its latency, so that a final stall is not
        hidden.
        """
        tally = self._samples.calls[arrival.kind]
        tally.offered += 1
        tally.latencies_ms.append((self.now() - arrival.due_seconds) * 1000)

    def _scroll(self, kind: Kind, due: float, reader: Reader, page_token: str = "") -> bool:
        if page := self._read_home(kind, due, reader, page_token, refresh_token=""):
            self._audience.keep_scroll(reader, page.next_page_token)
        return page is not None

    def _refresh(self, due: float, reader: Reader) -> None:
        kind, since, page_token = Kind.REFRESH, reader.refresh_token, ""
        for _ in range(_MAX_REFRESH_PAGES):
            page = self._read_home(kind, due, reader, page_token, since)
            if page is None or not page.next_page_token:
                return
            kind, due, page_token = Kind.REFRESH_PAGE, self.now(), page.next_page_token
            self._samples.calls[kind].offered += 1
            if due > self._plan.cutoff_seconds:
                return
        self._samples.add_failure(kind, "the refresh does not end")

    def _read_home(
        self, kind: Kind, due: float, reader: Reader, page_token: str, refresh_token: str
    ) -> GetHomeFeedResponse | None:
        read = partial(
            self._client.get_home_feed,
            reader.user_id,
            page_token=page_token,
            refresh_token=refresh_token,
        )
        if page := self._timed(kind, due, read):
            reader.refresh_token = page.refresh_token
            if page.items and (seen := self._rng.choice(page.items).post.post_id):
                self._sights.append((reader.user_id, seen))
            self._count_page(kind, due, page)
        return page

    def _post(self, kind: Kind, due: float, author: str) -> None:
        create = partial(self._client.create_post, author, post_text(self._rng))
        if (reply := self._timed(kind, due, create)) is None:
            return
        if kind is Kind.VIRAL_POST:
            self._viral_post_id = reply.post.post_id
        else:
            self._recent_posts.append(PostRef(author, reply.post.post_id))

    def _react_to_something_seen(self, due: float) -> None:
        def react(user_id: str, post_id: str) -> ReactResponse:
            try:
                return self._client.react(user_id, post_id)
            except FanfoldError as error:
                # The right answer, if the run has deleted the post since it was seen.
                if error.code is not StatusCode.NOT_FOUND or post_id not in self._deleted:
                    raise
                return ReactResponse()

        if self._sights:
            self._timed(Kind.REACTION, due, partial(react, *self._sights.pop()))

    def _sample_lag(self, due: float) -> None:
        if status := self._timed(Kind.STATUS, due, self._client.get_status):
            self._samples.fanout_lags_seconds += [
                level.value for level in status.service_levels if level.name == "fanout_lag"
            ]

    def _count_page(
        self, kind: Kind, due: float, page: GetHomeFeedResponse | GetProfileFeedResponse
    ) -> None:
        tally = self._samples.calls[kind]
        if page.degraded:
            tally.degraded += 1
        elif isinstance(page, GetHomeFeedResponse) and page.not_modified:
            tally.not_modified += 1
        elif not page.items:
            tally.empty += 1
        start, end = self._plan.load.viral_window
        if start <= due < end:
            viral = self._viral_post_id
            self._samples.viral_reads += any(item.post.post_id == viral for item in page.items)

    def _timed(self, kind: Kind, due: float, call: Callable[[], Reply]) -> Reply | None:
        reply, failure = None, None
        try:
            reply = call()
        except FanfoldError as error:
            failure = error
            self._samples.add_failure(kind, f"{error.code.name} {error.reason}".strip())
        ended, tally = self.now(), self._samples.calls[kind]
        latency_ms = (ended - due) * 1000
        tally.latencies_ms.append(latency_ms)
        tally.achieved += failure is None and ended <= self._plan.cutoff_seconds
        self._listener(kind, latency_ms, failure)
        return reply
