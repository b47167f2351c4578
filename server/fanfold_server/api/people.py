"""FeedService's handlers that read follows, blocks and mutes."""

from dataclasses import dataclass
from typing import Any, Protocol

from fanfold.v1 import feed_pb2 as pb
from fanfold_server.api import validate
from fanfold_server.api.lookups import Lookups
from fanfold_server.api.validate import optional_id, required_id
from fanfold_server.graph import keywords
from fanfold_server.graph.edges import Listing
from fanfold_server.graph.history import Standing
from fanfold_server.graph.model import Edge, Hide
from fanfold_server.infra.errors import NotTheOwner
from fanfold_server.infra.feed_ids import feed_of
from fanfold_server.infra.settings import Settings

FOLLOW_STATES = {
    Standing.NONE: pb.FOLLOW_STATE_NONE,
    Standing.REQUESTED: pb.FOLLOW_STATE_REQUESTED,
    Standing.FOLLOWING: pb.FOLLOW_STATE_FOLLOWING,
}


class _ListRequest(Protocol):
    user_id: str
    page_size: int
    page_token: str


@dataclass(frozen=True)
class PeopleHandlers:
    lookups: Lookups
    settings: Settings

    async def list_followers(self, request: pb.ListFollowersRequest) -> pb.ListFollowersResponse:
        list_them = self._list_of_feed if request.feed_id else self._list
        found, token = await list_them("followers", request, request.viewer_id)
        return pb.ListFollowersResponse(follows=map(_follow, found), next_page_token=token)

    async def list_follows(self, request: pb.ListFollowsRequest) -> pb.ListFollowsResponse:
        found, token = await self._list("follows", request, request.viewer_id)
        return pb.ListFollowsResponse(follows=map(_follow, found), next_page_token=token)

    async def list_follow_requests(
        self, request: pb.ListFollowRequestsRequest
    ) -> pb.ListFollowRequestsResponse:
        if request.feed_id:
            owner_id = required_id("user_id", request.user_id)
            found, token = await self._list_of_feed("requests", request, owner_id)
        else:
            found, token = await self._list("requests", request)
        return pb.ListFollowRequestsResponse(follows=map(_follow, found), next_page_token=token)

    async def list_blocks(self, request: pb.ListBlocksRequest) -> pb.ListBlocksResponse:
        found, token = await self._list(Hide.BLOCK, request)
        return pb.ListBlocksResponse(accounts=map(_hidden, found), next_page_token=token)

    async def list_mutes(self, request: pb.ListMutesRequest) -> pb.ListMutesResponse:
        found, token = await self._list(Hide.MUTE, request)
        return pb.ListMutesResponse(accounts=map(_hidden, found), next_page_token=token)

    async def list_muted_keywords(
        self, request: pb.ListMutedKeywordsRequest
    ) -> pb.ListMutedKeywordsResponse:
        size = validate.page_size(request.page_size, self.settings)
        user_id = required_id("user_id", request.user_id)
        found, token = await self.lookups.list_keywords(user_id, size, request.page_token)
        reply = pb.ListMutedKeywordsResponse(next_page_token=token)
        for muted in found:
            _set_times(reply.keywords.add(keyword=muted.keyword), muted)
        return reply

    async def get_relationship(
        self, request: pb.GetRelationshipRequest
    ) -> pb.GetRelationshipResponse:
        found = await self.lookups.relationship(
            *validate.user_and_target(request.user_id, request.target_id)
        )
        return pb.GetRelationshipResponse(
            following=follow_state(found.following, found.requested),
            followed_by=follow_state(found.followed_by, found.requested_by),
            blocking=found.blocking,
            blocked_by=found.blocked_by,
            muting=found.muting,
            affinity=found.affinity,
            close_friend=found.close_friend,
            hide_reposts=found.hide_reposts,
        )

    async def _list(
        self, which: Listing, request: _ListRequest, viewer_id: str = ""
    ) -> tuple[list[Edge], str]:
        size = validate.page_size(request.page_size, self.settings)
        user_id = required_id("user_id", request.user_id)
        viewer_id = optional_id("viewer_id", viewer_id)
        return await self.lookups.list_edges(which, user_id, size, request.page_token, viewer_id)

    async def _list_of_feed(
        self, which: Listing, request: Any, viewer_id: str = ""
    ) -> tuple[list[Edge], str]:
        size = validate.page_size(request.page_size, self.settings)
        feed_id = validate.feed_id("feed_id", request.feed_id)
        feed, access = await self.lookups.feed(feed_id, optional_id("viewer_id", viewer_id))
        if optional_id("user_id", request.user_id) not in ("", feed.owner_id):
            raise NotTheOwner
        return await self.lookups.list_feed_edges(
            which, feed, size, request.page_token, access.viewer
        )


def follow_state(following: bool, requested: bool) -> pb.FollowState.ValueType:
    if following:
        return pb.FOLLOW_STATE_FOLLOWING
    return pb.FOLLOW_STATE_REQUESTED if requested else pb.FOLLOW_STATE_NONE


def _follow(edge: Edge) -> pb.FollowEdge:
    message = pb.FollowEdge(user_id=edge.user_id, **_target(edge))
    message.create_time.FromDatetime(edge.create_time)
    return message


def _hidden(edge: Edge) -> pb.HiddenAccount:
    message = pb.HiddenAccount(**_target(edge))
    _set_times(message, edge)
    return message


def _target(edge: Edge) -> dict[str, Any]:
    feed_id = feed_of(edge.target_id)
    return {"feed_id": feed_id} if feed_id else {"target_id": edge.target_id}


def _set_times(message: pb.HiddenAccount | pb.MutedKeyword, row: Edge | keywords.Listed) -> None:
    message.create_time.FromDatetime(row.create_time)
    if row.expire_time:
        message.expire_time.FromDatetime(row.expire_time)
