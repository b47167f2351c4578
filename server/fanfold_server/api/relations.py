"""FeedService's handlers that change what stands between two accounts."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from fanfold.v1 import feed_pb2 as pb
from fanfold_server.api import validate
from fanfold_server.api.validate import optional_id, version_of
from fanfold_server.graph.history import Move, Standing, Step
from fanfold_server.graph.model import Hide
from fanfold_server.graph.old_hides import HideWrites
from fanfold_server.graph.old_people import ReplayedPeople
from fanfold_server.graph.writes import FollowWrites

_HideRequest = pb.BlockRequest | pb.UnblockRequest | pb.MuteRequest | pb.UnmuteRequest
_AnswerRequest = (
    pb.RemoveFollowerRequest | pb.ApproveFollowRequestRequest | pb.RejectFollowRequestRequest
)
_FollowRequest = pb.FollowRequest | pb.UpdateFollowRequest | pb.UnfollowRequest
_STATES = {
    Standing.NONE: pb.FOLLOW_STATE_NONE,
    Standing.REQUESTED: pb.FOLLOW_STATE_REQUESTED,
    Standing.FOLLOWING: pb.FOLLOW_STATE_FOLLOWING,
}


@dataclass(frozen=True)
class RelationHandlers:
    follows: FollowWrites
    hides: HideWrites
    replayed: ReplayedPeople

    async def follow(self, request: pb.FollowRequest) -> pb.FollowResponse:
        user_id, target_id, request_id = _arguments(request)
        if (version := version_of(request)) is None:
            following = await self.follows.follow(user_id, target_id, request.approved, request_id)
            standing = Standing.FOLLOWING if following else Standing.REQUESTED
        else:
            step = Step(version, Move.GRANT if request.approved else Move.ASK)
            standing = await self.replayed.move(user_id, target_id, step)
        return pb.FollowResponse(state=_STATES[standing])

    async def update_follow(self, request: pb.UpdateFollowRequest) -> pb.UpdateFollowResponse:
        user_id, target_id, request_id = _arguments(request)
        validate.affinity("affinity", request.affinity)
        affinity = request.affinity if request.HasField("affinity") else None
        close_friend = request.close_friend if request.HasField("close_friend") else None
        if (version := version_of(request)) is None:
            await self.follows.update(user_id, target_id, affinity, close_friend, request_id)
        else:
            given = {Move.AFFINITY: affinity, Move.CLOSE_FRIEND: close_friend}
            steps = [Step(version, move, it) for move, it in given.items() if it is not None]
            await self.replayed.move(user_id, target_id, *steps)
        return pb.UpdateFollowResponse()

    async def unfollow(self, request: pb.UnfollowRequest) -> pb.UnfollowResponse:
        user_id, target_id, request_id = _arguments(request)
        if (version := version_of(request)) is None:
            await self.follows.unfollow(user_id, target_id, request_id)
        else:
            await self.replayed.move(user_id, target_id, Step(version, Move.END))
        return pb.UnfollowResponse()

    async def remove_follower(self, request: pb.RemoveFollowerRequest) -> pb.RemoveFollowerResponse:
        await self._answer(request, self.follows.remove_follower, Move.END)
        return pb.RemoveFollowerResponse()

    async def approve_follow_request(
        self, request: pb.ApproveFollowRequestRequest
    ) -> pb.ApproveFollowRequestResponse:
        await self._answer(request, self.follows.approve, Move.GRANT)
        return pb.ApproveFollowRequestResponse()

    async def reject_follow_request(
        self, request: pb.RejectFollowRequestRequest
    ) -> pb.RejectFollowRequestResponse:
        await self._answer(request, self.follows.reject, Move.REJECT)
        return pb.RejectFollowRequestResponse()

    async def block(self, request: pb.BlockRequest) -> pb.BlockResponse:
        await self._set_hidden(request, Hide.BLOCK, is_hidden=True)
        return pb.BlockResponse()

    async def unblock(self, request: pb.UnblockRequest) -> pb.UnblockResponse:
        await self._set_hidden(request, Hide.BLOCK, is_hidden=False)
        return pb.UnblockResponse()

    async def mute(self, request: pb.MuteRequest) -> pb.MuteResponse:
        await self._set_hidden(request, Hide.MUTE, is_hidden=True)
        return pb.MuteResponse()

    async def unmute(self, request: pb.UnmuteRequest) -> pb.UnmuteResponse:
        await self._set_hidden(request, Hide.MUTE, is_hidden=False)
        return pb.UnmuteResponse()

    async def _answer(
        self, request: _AnswerRequest, write: Callable[[str, str, str], Awaitable[None]], move: Move
    ) -> None:
        """For the writes that the followed account makes."""
        user_id, target_id, request_id = _arguments(request)
        if (version := version_of(request)) is None:
            await write(user_id, target_id, request_id)
        else:
            await self.replayed.move(target_id, user_id, Step(version, move))

    async def _set_hidden(self, request: _HideRequest, kind: Hide, is_hidden: bool) -> None:
        user_id, target_id, request_id = _arguments(request)
        if (version := version_of(request)) is None:
            write = self.hides.hide if is_hidden else self.hides.unhide
            await write(kind, user_id, target_id, request_id)
        else:
            await self.replayed.set_hidden(kind, user_id, target_id, is_hidden, version)


def _arguments(request: _FollowRequest | _AnswerRequest | _HideRequest) -> tuple[str, str, str]:
    user_id, target_id = validate.user_and_target(request.user_id, request.target_id)
    return user_id, target_id, optional_id("request_id", request.request_id)
