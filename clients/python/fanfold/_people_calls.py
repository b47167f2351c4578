"""The calls about accounts and their relations: follows, requests, blocks and mutes."""

from collections.abc import Callable
from typing import Protocol

from google.protobuf.message import Message

from fanfold._calls import Call, Reply, or_new
from fanfold.v1 import feed_pb2 as feed


class _PairWrite(Protocol[Reply]):
    def __call__(
        self,
        user_id: str,
        target_id: str,
        *,
        request_id: str = "",
        source_version: int | None = None,
        timeout: float | None = None,
    ) -> Call[Reply]: ...


class _Listing(Protocol[Reply]):
    def __call__(
        self,
        user_id: str,
        *,
        page_size: int = 0,
        page_token: str = "",
        timeout: float | None = None,
    ) -> Call[Reply]: ...


def _pair_write(
    request_type: Callable[..., Message], reply_type: type[Reply], doc: str
) -> _PairWrite[Reply]:
    def build(
        user_id: str,
        target_id: str,
        *,
        request_id: str = "",
        source_version: int | None = None,
        timeout: float | None = None,
    ) -> Call[Reply]:
        request = request_type(
            user_id=user_id,
            target_id=target_id,
            request_id=or_new(request_id),
            source_version=source_version,
        )
        return Call(request, reply_type, timeout)

    build.__doc__ = doc
    return build


def _listing(
    request_type: Callable[..., Message], reply_type: type[Reply], what: str
) -> _Listing[Reply]:
    def build(
        user_id: str, *, page_size: int = 0, page_token: str = "", timeout: float | None = None
    ) -> Call[Reply]:
        request = request_type(user_id=user_id, page_size=page_size, page_token=page_token)
        return Call(request, reply_type, timeout)

    build.__doc__ = f"Reads {what}, newest first."
    return build


unfollow = _pair_write(
    feed.UnfollowRequest, feed.UnfollowResponse, "Ends the user's follow or request, if any."
)
remove_follower = _pair_write(
    feed.RemoveFollowerRequest,
    feed.RemoveFollowerResponse,
    "Ends the target's follow of the user, or its request.",
)
approve_follow_request = _pair_write(
    feed.ApproveFollowRequestRequest,
    feed.ApproveFollowRequestResponse,
    "Turns the target's request into a follow of the user.",
)
reject_follow_request = _pair_write(
    feed.RejectFollowRequestRequest,
    feed.RejectFollowRequestResponse,
    "Drops the target's request to follow the user, if there is one.",
)
block = _pair_write(
    feed.BlockRequest, feed.BlockResponse, "Ends two users' follows, and hides each from the other."
)
unblock = _pair_write(
    feed.UnblockRequest, feed.UnblockResponse, "Lifts a block. No follow comes back."
)
mute = _pair_write(feed.MuteRequest, feed.MuteResponse, "Hides the target's posts from the user.")
unmute = _pair_write(feed.UnmuteRequest, feed.UnmuteResponse, "Lifts a mute, if there is one.")

list_follow_requests = _listing(
    feed.ListFollowRequestsRequest,
    feed.ListFollowRequestsResponse,
    "the requests that wait for the user's answer",
)
list_blocks = _listing(feed.ListBlocksRequest, feed.ListBlocksResponse, "the user's blocks")
list_mutes = _listing(feed.ListMutesRequest, feed.ListMutesResponse, "the user's mutes")


def list_followers(
    user_id: str,
    *,
    viewer_id: str = "",
    page_size: int = 0,
    page_token: str = "",
    timeout: float | None = None,
) -> Call[feed.ListFollowersResponse]:
    """Reads the follows whose target is the user, newest first, if the viewer may see them."""
    request = feed.ListFollowersRequest(
        user_id=user_id, viewer_id=viewer_id, page_size=page_size, page_token=page_token
    )
    return Call(request, feed.ListFollowersResponse, timeout)


def list_follows(
    user_id: str,
    *,
    viewer_id: str = "",
    page_size: int = 0,
    page_token: str = "",
    timeout: float | None = None,
) -> Call[feed.ListFollowsResponse]:
    """Reads the follows that the user made, newest first, if the viewer may see them."""
    request = feed.ListFollowsRequest(
        user_id=user_id, viewer_id=viewer_id, page_size=page_size, page_token=page_token
    )
    return Call(request, feed.ListFollowsResponse, timeout)


def follow(
    user_id: str,
    target_id: str,
    *,
    approved: bool = False,
    request_id: str = "",
    source_version: int | None = None,
    timeout: float | None = None,
) -> Call[feed.FollowResponse]:
    """Makes the user follow the target. A private one is only asked, unless `approved` is set."""
    request = feed.FollowRequest(
        user_id=user_id,
        target_id=target_id,
        approved=approved,
        request_id=or_new(request_id),
        source_version=source_version,
    )
    return Call(request, feed.FollowResponse, timeout)


def update_follow(
    user_id: str,
    target_id: str,
    *,
    affinity: float | None = None,
    close_friend: bool | None = None,
    request_id: str = "",
    source_version: int | None = None,
    timeout: float | None = None,
) -> Call[feed.UpdateFollowResponse]:
    """Sets the app's own affinity on a follow, or marks a close friend. None changes nothing."""
    request = feed.UpdateFollowRequest(
        user_id=user_id,
        target_id=target_id,
        affinity=affinity,
        close_friend=close_friend,
        request_id=or_new(request_id),
        source_version=source_version,
    )
    return Call(request, feed.UpdateFollowResponse, timeout)


def get_relationship(
    user_id: str, target_id: str, *, timeout: float | None = None
) -> Call[feed.GetRelationshipResponse]:
    """Reads where the user stands with the target."""
    request = feed.GetRelationshipRequest(user_id=user_id, target_id=target_id)
    return Call(request, feed.GetRelationshipResponse, timeout)


def get_user(user_id: str, *, timeout: float | None = None) -> Call[feed.GetUserResponse]:
    """Reads whether an account is private or deleted."""
    return Call(feed.GetUserRequest(user_id=user_id), feed.GetUserResponse, timeout)


def update_user(
    user_id: str,
    *,
    private: bool | None = None,
    request_id: str = "",
    source_version: int | None = None,
    timeout: float | None = None,
) -> Call[feed.UpdateUserResponse]:
    """Makes an account private or public."""
    request = feed.UpdateUserRequest(
        user_id=user_id,
        private=private,
        request_id=or_new(request_id),
        source_version=source_version,
    )
    return Call(request, feed.UpdateUserResponse, timeout)


def delete_user(
    user_id: str,
    *,
    request_id: str = "",
    source_version: int | None = None,
    timeout: float | None = None,
) -> Call[feed.DeleteUserResponse]:
    """Hides a user at once, and erases their data in the background. It cannot be undone."""
    request = feed.DeleteUserRequest(
        user_id=user_id, request_id=or_new(request_id), source_version=source_version
    )
    return Call(request, feed.DeleteUserResponse, timeout)
