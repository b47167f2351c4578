"""The calls about the replies below a post."""

from fanfold._calls import Call, Includes, or_new
from fanfold.v1 import feed_pb2 as feed


def list_replies(
    post_id: str,
    *,
    viewer_id: str = "",
    page_size: int = 0,
    page_token: str = "",
    include: Includes = (),
    timeout: float | None = None,
) -> Call[feed.ListRepliesResponse]:
    """Reads the direct replies to a post, newest first."""
    request = feed.ListRepliesRequest(
        post_id=post_id,
        viewer_id=viewer_id,
        page_size=page_size,
        page_token=page_token,
        include=include,
    )
    return Call(request, feed.ListRepliesResponse, timeout)


def get_thread(
    post_id: str,
    *,
    viewer_id: str = "",
    page_size: int = 0,
    page_token: str = "",
    include: Includes = (),
    show_hidden_replies: bool = False,
    timeout: float | None = None,
) -> Call[feed.GetThreadResponse]:
    """Reads the replies below a post at every depth, each followed by its own replies.

    The first page also has the post itself, as `focus`, and the posts above it, as `ancestors`.
    """
    request = feed.GetThreadRequest(
        post_id=post_id,
        viewer_id=viewer_id,
        page_size=page_size,
        page_token=page_token,
        include=include,
        show_hidden_replies=show_hidden_replies,
    )
    return Call(request, feed.GetThreadResponse, timeout)


def hide_reply(
    user_id: str,
    post_id: str,
    *,
    hidden: bool = True,
    request_id: str = "",
    source_version: int | None = None,
    timeout: float | None = None,
) -> Call[feed.HideReplyResponse]:
    """Hides a reply from a thread that the user began or, with `hidden=False`, shows it again."""
    request = feed.HideReplyRequest(
        user_id=user_id,
        post_id=post_id,
        hidden=hidden,
        request_id=or_new(request_id),
        source_version=source_version,
    )
    return Call(request, feed.HideReplyResponse, timeout)
