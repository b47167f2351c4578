"""FeedService's handlers that read accounts, follows, blocks and mutes."""

from dataclasses import dataclass
from typing import Protocol

from fanfold.v1 import feed_pb2 as pb
from fanfold_server.api import validate
from fanfold_server.api.lookups import Lookups
from fanfold_server.api.validate import optional_id, required_id
from fanfold_server.events.users import Account
from fanfold_server.graph.edges import Listing
from fanfold_server.graph.history import Standing
from fanfold_server.graph.model import Edge, Hide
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
        found, token = await self._list("followers", request, request.viewer_id)
        return pb.ListFollowersResponse(follows=map(_follow, found), next_page_token=token)

    async def list_follows(self, request: pb.ListFollowsRequest) -> pb.ListFollowsResponse:
        found, token = await self._list("follows", request, request.viewer_id)
        return pb.ListFollowsResponse(follows=map(_follow, found), next_page_token=token)

    async def list_follow_requests(
        self, request: pb.ListFollowRequestsRequest
    ) -> pb.ListFollowRequestsResponse:
        found, token = await self._list("requests", request)
        return pb.ListFollowRequestsResponse(follows=map(_follow, found), next_page_token=token)

    async def list_blocks(self, request: pb.ListBlocksRequest) -> pb.ListBlocksResponse:
        found, token = await self._list(Hide.BLOCK, request)
        return pb.ListBlocksResponse(accounts=map(_hidden, found), next_page_token=token)

    async def list_mutes(self, request: pb.ListMutesRequest) -> pb.ListMutesResponse:
        found, token = await self._list(Hide.MUTE, request)
        return pb.ListMutesResponse(accounts=map(_hidden, found), next_page_token=token)

    async def get_relationship(
        self, request: pb.GetRelationshipRequest
    ) -> pb.GetRelationshipResponse:
        found = await self.lookups.relationship(
            *validate.user_and_target(request.user_id, request.target_id)
        )
        return pb.GetRelationshipResponse(
            following=_state(found.following, found.requested),
            followed_by=_state(found.followed_by, found.requested_by),
            blocking=found.blocking,
            blocked_by=found.blocked_by,
            muting=found.muting,
            affinity=found.affinity,
            close_friend=found.close_friend,
        )

    async def get_user(self, request: pb.GetUserRequest) -> pb.GetUserResponse:
        account = await self.lookups.account(required_id("user_id", request.user_id))
        return pb.GetUserResponse(user=user_message(account))

    async def _list(
        self, which: Listing, request: _ListRequest, viewer_id: str = ""
    ) -> tuple[list[Edge], str]:
        size = validate.page_size(request.page_size, self.settings)
        user_id = required_id("user_id", request.user_id)
        viewer_id = optional_id("viewer_id", viewer_id)
        return await self.lookups.list_edges(which, user_id, size, request.page_token, viewer_id)


def _state(following: bool, requested: bool) -> pb.FollowState.ValueType:
    if following:
        return pb.FOLLOW_STATE_FOLLOWING
    return pb.FOLLOW_STATE_REQUESTED if requested else pb.FOLLOW_STATE_NONE


def user_message(account: Account) -> pb.User:
    _, user_id, private, deleted, erased = account
    return pb.User(user_id=user_id, private=private and not erased, deleted=deleted, erased=erased)


def _follow(edge: Edge) -> pb.FollowEdge:
    message = pb.FollowEdge(user_id=edge.user_id, target_id=edge.target_id)
    message.create_time.FromDatetime(edge.create_time)
    return message


def _hidden(edge: Edge) -> pb.HiddenAccount:
    message = pb.HiddenAccount(target_id=edge.target_id)
    message.create_time.FromDatetime(edge.create_time)
    return message
