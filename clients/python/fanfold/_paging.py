"""Iterators over a paged RPC. Only an empty `next_page_token` ends one, never a short page."""

import asyncio
import copy
import dataclasses
import threading
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from typing import Any, Generic, Self, TypeVar

from google.protobuf.message import Message
from grpc import StatusCode

from fanfold._calls import Call
from fanfold._errors import FanfoldError
from fanfold.v1 import admin_pb2 as admin
from fanfold.v1 import feed_pb2 as feed

Page = TypeVar("Page", bound=Message)
Item = TypeVar("Item")


def feed_items(
    page: feed.GetHomeFeedResponse
    | feed.GetFeedResponse
    | feed.GetProfileFeedResponse
    | feed.ListRepliesResponse
    | feed.GetThreadResponse,
) -> Iterable[feed.FeedItem]:
    return page.items


def follow_edges(
    page: feed.ListFollowersResponse | feed.ListFollowsResponse | feed.ListFollowRequestsResponse,
) -> Iterable[feed.FollowEdge]:
    return page.follows


def hidden_accounts(
    page: feed.ListBlocksResponse | feed.ListMutesResponse,
) -> Iterable[feed.HiddenAccount]:
    return page.accounts


def muted_keywords(page: feed.ListMutedKeywordsResponse) -> Iterable[feed.MutedKeyword]:
    return page.keywords


def listed_feeds(
    page: feed.ListFeedsResponse | feed.ListFollowedFeedsResponse,
) -> Iterable[feed.Feed]:
    return page.feeds


def listed_authors(page: feed.ListFeedAuthorsResponse) -> Iterable[str]:
    return page.author_ids


def listed_reactions(page: feed.ListReactionsResponse) -> Iterable[feed.Reaction]:
    return page.reactions


def review_items(
    page: admin.ListModerationsResponse | admin.ReviewPostsResponse,
) -> Iterable[admin.ReviewItem]:
    return page.items


def notification_groups(page: feed.ListNotificationsResponse) -> Iterable[feed.NotificationGroup]:
    return page.groups


def logged_impressions(page: admin.ExportImpressionsResponse) -> Iterable[admin.LoggedImpression]:
    return page.impressions


class _Progress(Generic[Page, Item]):
    """How far paging has come. A failed call changes nothing, so iterating again resumes."""

    def __init__(self, first: Call[Page], items_of: Callable[[Page], Iterable[Item]]) -> None:
        self._first = first
        self._items_of = items_of
        self._unread: deque[Item] = deque()
        self._ended = False
        self._token: str = getattr(first.request, "page_token", "")
        #: The first page fetched, if any. A thread's has its `ancestors` and `focus`.
        self.first_page: Page | None = None
        #: The latest page fetched, if any.
        self.last_page: Page | None = None
        #: With INCLUDE_USERS, the users of every page fetched so far, by ID.
        self.users: dict[str, feed.User] = {}

    @property
    def next_page_token(self) -> str:
        """Leads to the page after the latest one fetched."""
        return self._token

    @property
    def refresh_token(
        self: "_Progress[feed.GetHomeFeedResponse, Item] | _Progress[feed.GetFeedResponse, Item]",
    ) -> str:
        """A feed's latest refresh token. It counts every fetched page as delivered."""
        latest = self._first.request if self.last_page is None else self.last_page
        return getattr(latest, "refresh_token", "")

    @property
    def unread_count(self: "_Progress[feed.ListNotificationsResponse, Item]") -> int | None:
        """How many groups of notifications are unread. It is None until a page is fetched."""
        return None if self.last_page is None else self.last_page.unread_count

    @property
    def read_token(self: "_Progress[feed.ListNotificationsResponse, Item]") -> str:
        """For `mark_notifications_read`. It is empty until a page is fetched."""
        return "" if self.last_page is None else self.last_page.read_token

    def _next_call(self) -> Call[Page]:
        request: Any = copy.copy(self._first.request)
        request.page_token = self._token
        return dataclasses.replace(self._first, request=request)

    def _advance(self, page: Page) -> Page:
        token = getattr(page, "next_page_token", "")
        if token and token == self._token:
            raise FanfoldError(StatusCode.INTERNAL, "the server's page token did not move forward")
        self._token, self._ended, self.last_page = token, not token, page
        if self.first_page is None:
            self.first_page = page
        for user_id, user in getattr(page, "users", {}).items():
            # A copy, since a part of a message keeps the whole message in memory.
            self.users[user_id] = copy.copy(user)
        return page


class Pager(_Progress[Page, Item]):
    """Yields items, and fetches each page when it is needed. `pages()` yields whole pages."""

    def __init__(
        self,
        send: Callable[[Call[Page]], Page],
        first: Call[Page],
        items_of: Callable[[Page], Iterable[Item]],
    ) -> None:
        super().__init__(first, items_of)
        self._send = send
        # Loops that run at once would otherwise fetch the same page.
        self._turn = threading.Lock()

    def pages(self) -> Iterator[Page]:
        while True:
            with self._turn:
                if self._ended:
                    return
                page = self._fetch()
            yield page

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Item:
        with self._turn:
            while not self._unread:
                if self._ended:
                    raise StopIteration
                self._unread.extend(self._items_of(self._fetch()))
            return self._unread.popleft()

    def _fetch(self) -> Page:
        return self._advance(self._send(self._next_call()))


class AsyncPager(_Progress[Page, Item]):
    """A `Pager` for `async for`."""

    def __init__(
        self,
        send: Callable[[Call[Page]], Awaitable[Page]],
        first: Call[Page],
        items_of: Callable[[Page], Iterable[Item]],
    ) -> None:
        super().__init__(first, items_of)
        self._send = send
        self._turn = asyncio.Lock()

    async def pages(self) -> AsyncIterator[Page]:
        while True:
            async with self._turn:
                if self._ended:
                    return
                page = await self._fetch()
            yield page

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Item:
        async with self._turn:
            while not self._unread:
                if self._ended:
                    raise StopAsyncIteration
                self._unread.extend(self._items_of(await self._fetch()))
            return self._unread.popleft()

    async def _fetch(self) -> Page:
        return self._advance(await self._send(self._next_call()))
