"""FeedService's handlers that list, count and watch notifications."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import dataclass
from functools import partial

from fanfold.v1 import feed_pb2 as pb
from fanfold_hotpath.notifications import BadgeRead
from fanfold_server.api import validate
from fanfold_server.api.validate import required_id
from fanfold_server.feeds.pipeline import Pipeline
from fanfold_server.feeds.watch import Count, Watchers
from fanfold_server.infra.settings import Settings
from fanfold_server.notifications.groups import TYPES
from fanfold_server.notifications.listing import Listing


@dataclass(frozen=True)
class NotificationHandlers:
    listing: Listing
    pipeline: Pipeline
    watchers: Watchers
    settings: Settings

    async def list_notifications(
        self, request: pb.ListNotificationsRequest
    ) -> pb.ListNotificationsResponse:
        user_id, types = required_id("user_id", request.user_id), _types(request.types)
        size = validate.page_size(request.page_size, self.settings)
        include = validate.includes(request.include)
        return await self.listing.page(user_id, types, size, request.page_token, include)

    async def count_unread_notifications(
        self, request: pb.CountUnreadNotificationsRequest
    ) -> pb.CountUnreadNotificationsResponse:
        read = BadgeRead(required_id("user_id", request.user_id), _types(request.types))
        return pb.CountUnreadNotificationsResponse(unread_count=await self.pipeline.read(read))

    async def watch_unread_notifications(
        self, request: pb.WatchUnreadNotificationsRequest
    ) -> AsyncGenerator[pb.WatchUnreadNotificationsResponse, None]:
        user_id, types = required_id("user_id", request.user_id), _types(request.types)
        counting = partial(self._count, user_id, types)
        async with aclosing(self.watchers.watch(user_id, counting, by_follows=False)) as counts:
            async for count in counts:
                yield pb.WatchUnreadNotificationsResponse(unread_count=count)

    async def _count(self, user_id: str, types: Sequence[int]) -> Count[int]:
        read = BadgeRead(user_id, types)
        read.consulted = consulted = set[int]()
        return Count(await self.pipeline.read(read), consulted)


def _types(given: Sequence[int]) -> Sequence[int]:
    return validate.all_known("types", given, TYPES) or TYPES
