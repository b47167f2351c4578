"""FeedService's handlers that read named feeds' own fields. api/home.py reads their posts."""

from dataclasses import dataclass

from fanfold.v1 import feed_pb2 as pb
from fanfold_server.api import feed_fields, validate
from fanfold_server.api.lookups import Lookups
from fanfold_server.api.people import follow_state
from fanfold_server.api.validate import optional_id, required_id
from fanfold_server.events.feeds import Feed, Kind
from fanfold_server.infra.errors import WrongKindOfFeed
from fanfold_server.infra.settings import Settings
from fanfold_server.named_feeds.messages import feed_message
from fanfold_server.named_feeds.store import Access, Listing


@dataclass(frozen=True)
class FeedHandlers:
    lookups: Lookups
    settings: Settings

    async def get_feed_info(self, request: pb.GetFeedInfoRequest) -> pb.GetFeedInfoResponse:
        feed, access = await self._feed(request)
        following = follow_state(access.following, access.requested)
        return pb.GetFeedInfoResponse(feed=feed_message(feed), following=following)

    async def list_feeds(self, request: pb.ListFeedsRequest) -> pb.ListFeedsResponse:
        found, token = await self._list("owned", request)
        return pb.ListFeedsResponse(feeds=found, next_page_token=token)

    async def list_followed_feeds(
        self, request: pb.ListFollowedFeedsRequest
    ) -> pb.ListFollowedFeedsResponse:
        found, token = await self._list("followed", request)
        return pb.ListFollowedFeedsResponse(feeds=found, next_page_token=token)

    async def list_feed_authors(
        self, request: pb.ListFeedAuthorsRequest
    ) -> pb.ListFeedAuthorsResponse:
        size = validate.page_size(request.page_size, self.settings)
        feed, access = await self._feed(request)
        if feed.kind != Kind.LIST:
            raise WrongKindOfFeed("feed_id", "list")
        found, token = await self.lookups.list_feed_edges(
            "follows", feed, size, request.page_token, access.viewer
        )
        author_ids = [edge.target_id for edge in found]
        return pb.ListFeedAuthorsResponse(author_ids=author_ids, next_page_token=token)

    async def _feed(
        self, request: pb.GetFeedInfoRequest | pb.ListFeedAuthorsRequest
    ) -> tuple[Feed, Access]:
        feed_id = validate.feed_id("feed_id", request.feed_id)
        return await self.lookups.feed(feed_id, optional_id("viewer_id", request.viewer_id))

    async def _list(
        self, which: Listing, request: pb.ListFeedsRequest | pb.ListFollowedFeedsRequest
    ) -> tuple[list[pb.Feed], str]:
        found, token = await self.lookups.list_feeds(
            which,
            required_id("user_id", request.user_id),
            feed_fields.kind(request.kind),
            validate.page_size(request.page_size, self.settings),
            request.page_token,
            optional_id("viewer_id", request.viewer_id),
        )
        return list(filter(None, (feed_message(row.feed) for row in found))), token
