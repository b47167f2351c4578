"""The calls that moderators make. They need a key with the `admin` scope."""

from datetime import datetime

from fanfold._calls import Call, or_new, timestamp
from fanfold.v1 import admin_pb2 as admin
from fanfold.v1 import feed_pb2 as feed


def moderate(
    state: feed.ModerationState.ValueType,
    *,
    user_id: str = "",
    post_id: str = "",
    reason: str = "",
    expire_time: datetime | None = None,
    request_id: str = "",
    source_version: int | None = None,
    timeout: float | None = None,
) -> Call[admin.ModerateResponse]:
    """Hides an account or a post, until `expire_time` if that is given, or brings it back."""
    request = feed.ModerateRequest(
        user_id=user_id,
        post_id=post_id,
        state=state,
        reason=reason,
        expire_time=timestamp("expire_time", expire_time),
        request_id=or_new(request_id),
        source_version=source_version,
    )
    return Call(request, admin.ModerateResponse, timeout)


def get_moderation(
    *, user_id: str = "", post_id: str = "", timeout: float | None = None
) -> Call[admin.GetModerationResponse]:
    """Reads an account or a post with its moderation, even if it is hidden from readers."""
    request = admin.GetModerationRequest(user_id=user_id, post_id=post_id)
    return Call(request, admin.GetModerationResponse, timeout)


def list_moderations(
    *,
    state: feed.ModerationState.ValueType = feed.MODERATION_STATE_UNSPECIFIED,
    page_size: int = 0,
    page_token: str = "",
    timeout: float | None = None,
) -> Call[admin.ListModerationsResponse]:
    """Reads the accounts and posts that are not visible, last moderated first."""
    request = admin.ListModerationsRequest(state=state, page_size=page_size, page_token=page_token)
    return Call(request, admin.ListModerationsResponse, timeout)


def review_posts(
    author_id: str, *, page_size: int = 0, page_token: str = "", timeout: float | None = None
) -> Call[admin.ReviewPostsResponse]:
    """Reads all of an author's posts, newest first, even those that are hidden from readers."""
    request = admin.ReviewPostsRequest(
        author_id=author_id, page_size=page_size, page_token=page_token
    )
    return Call(request, admin.ReviewPostsResponse, timeout)


def take_down_post(
    post_id: str, *, timeout: float | None = None
) -> Call[admin.TakeDownPostResponse]:
    """Erases anyone's post for good. To hide it in a way that can be undone, use `moderate`."""
    return Call(admin.TakeDownPostRequest(post_id=post_id), admin.TakeDownPostResponse, timeout)
