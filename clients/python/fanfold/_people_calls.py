"""The calls about accounts and their relations: follows, requests and blocks."""

from collections.abc import Callable, Iterable
from typing import Protocol

from google.protobuf.message import Message

from fanfold._calls import Call, Reply, one_or_many, or_new
from fanfold.v1 import feed_pb2 as feed


class _FollowerWrite(Protocol[Reply]):
    def __call__(
        self,
        user_id: str,
        target_id: str,
        *,
        feed_id: str = "",
        request_id: str = "",
        source_version: int | None = None,
        timeout: float | None = None,
    ) -> Call[Reply]: ...


def _follower_write(
    request_type: Callable[..., Message], reply_type: type[Reply], doc: str
) -> _FollowerWrite[Reply]:
    def build(
        user_id: str,
        target_id: str,
        *,
        feed_id: str = "",
        request_id: str = "",
        source_version: int | None = None,
        timeout: float | None = None,
    ) -> Call[Reply]:
        request = request_type(
            user_id=user_id,
            target_id=target_id,
            feed_id=feed_id,
            request_id=or_new(request_id),
            source_version=source_version,
        )
        return Call(request, reply_type, timeout)

    build.__doc__ = doc
    return build


remove_follower = _follower_write(
    feed.RemoveFollowerRequest,
    feed.RemoveFollowerResponse,
    "Ends the target's follow of the user or of their feed, or its request.",
)
approve_follow_request = _follower_write(
    feed.ApproveFollowRequestRequest,
    feed.ApproveFollowRequestResponse,
    "Turns the target's request into a follow of the user, or of their feed.",
)
reject_follow_request = _follower_write(
    feed.RejectFollowRequestRequest,
    feed.RejectFollowRequestResponse,
    "Drops the target's request to follow the user or their feed, if there is one.",
)


def block(
    user_id: str,
    target_id: str,
    *,
    request_id: str = "",
    source_version: int | None = None,
    timeout: float | None = None,
) -> Call[feed.BlockResponse]:
    """Ends two users' follows, and hides each from the other."""
    request = feed.BlockRequest(
        user_id=user_id,
        target_id=target_id,
        request_id=or_new(request_id),
        source_version=source_version,
    )
    return Call(request, feed.BlockResponse, timeout)


def unblock(
    user_id: str,
    target_id: str,
    *,
    request_id: str = "",
    source_version: int | None = None,
    timeout: float | None = None,
) -> Call[feed.UnblockResponse]:
    """Lifts a block. No follow comes back."""
    request = feed.UnblockRequest(
        user_id=user_id,
        target_id=target_id,
        request_id=or_new(request_id),
        source_version=source_version,
    )
    return Call(request, feed.UnblockResponse, timeout)


def list_blocks(
    user_id: str, *, page_size: int = 0, page_token: str = "", timeout: float | None = None
) -> Call[feed.ListBlocksResponse]:
    """Reads the user's blocks, newest first."""
    request = feed.ListBlocksRequest(user_id=user_id, page_size=page_size, page_token=page_token)
    return Call(request, feed.ListBlocksResponse, timeout)


def list_follow_requests(
    user_id: str,
    *,
    feed_id: str = "",
    page_size: int = 0,
    page_token: str = "",
    timeout: float | None = None,
) -> Call[feed.ListFollowRequestsResponse]:
    """Reads the requests to follow the user, or their feed, newest first."""
    request = feed.ListFollowRequestsRequest(
        user_id=user_id, feed_id=feed_id, page_size=page_size, page_token=page_token
    )
    return Call(request, feed.ListFollowRequestsResponse, timeout)


def list_followers(
    user_id: str = "",
    *,
    feed_id: str = "",
    viewer_id: str = "",
    page_size: int = 0,
    page_token: str = "",
    timeout: float | None = None,
) -> Call[feed.ListFollowersResponse]:
    """Reads the follows of the user, or of a feed, newest first, if the viewer may see them."""
    request = feed.ListFollowersRequest(
        user_id=user_id,
        feed_id=feed_id,
        viewer_id=viewer_id,
        page_size=page_size,
        page_token=page_token,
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
    target_id: str = "",
    *,
    feed_id: str = "",
    approved: bool = False,
    request_id: str = "",
    source_version: int | None = None,
    timeout: float | None = None,
) -> Call[feed.FollowResponse]:
    """Follows the target or a feed. A private one is only asked, unless `approved` is set."""
    request = feed.FollowRequest(
        user_id=user_id,
        target_id=target_id,
        feed_id=feed_id,
        approved=approved,
        request_id=or_new(request_id),
        source_version=source_version,
    )
    return Call(request, feed.FollowResponse, timeout)


def unfollow(
    user_id: str,
    target_id: str = "",
    *,
    feed_id: str = "",
    request_id: str = "",
    source_version: int | None = None,
    timeout: float | None = None,
) -> Call[feed.UnfollowResponse]:
    """Ends the user's follow of the target or of a feed, or their request, if any."""
    request = feed.UnfollowRequest(
        user_id=user_id,
        target_id=target_id,
        feed_id=feed_id,
        request_id=or_new(request_id),
        source_version=source_version,
    )
    return Call(request, feed.UnfollowResponse, timeout)


def update_follow(
    user_id: str,
    target_id: str = "",
    *,
    feed_id: str = "",
    affinity: float | None = None,
    close_friend: bool | None = None,
    hide_reposts: bool | None = None,
    request_id: str = "",
    source_version: int | None = None,
    timeout: float | None = None,
) -> Call[feed.UpdateFollowResponse]:
    """Sets a follow's affinity, marks a close friend, or hides reposts. None changes nothing."""
    request = feed.UpdateFollowRequest(
        user_id=user_id,
        target_id=target_id,
        feed_id=feed_id,
        affinity=affinity,
        close_friend=close_friend,
        hide_reposts=hide_reposts,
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


def get_user(
    user_id: str, *, viewer_id: str = "", timeout: float | None = None
) -> Call[feed.GetUserResponse]:
    """Reads an account: its payload, its counts, and whether it is private or deleted."""
    request = feed.GetUserRequest(user_id=user_id, viewer_id=viewer_id)
    return Call(request, feed.GetUserResponse, timeout)


def batch_get_users(
    user_ids: Iterable[str], *, viewer_id: str = "", timeout: float | None = None
) -> Call[feed.BatchGetUsersResponse]:
    """Reads up to 100 users. The results are in the same order, and each has a user or an error."""
    request = feed.BatchGetUsersRequest(user_ids=one_or_many(user_ids), viewer_id=viewer_id)
    return Call(request, feed.BatchGetUsersResponse, timeout)


def update_user(
    user_id: str,
    *,
    private: bool | None = None,
    payload: bytes | None = None,
    request_id: str = "",
    source_version: int | None = None,
    timeout: float | None = None,
) -> Call[feed.UpdateUserResponse]:
    """Sets an account's payload, or makes it private or public. An empty payload clears it."""
    request = feed.UpdateUserRequest(
        user_id=user_id,
        private=private,
        payload=payload,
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
