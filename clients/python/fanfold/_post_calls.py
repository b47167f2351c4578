"""The calls about posts and reactions."""

from collections.abc import Iterable
from datetime import datetime

from fanfold._calls import Call, Includes, one_or_many, or_new, timestamp
from fanfold.v1 import feed_pb2 as feed


def create_post(
    author_id: str,
    text: str = "",
    *,
    reply_to_post_id: str = "",
    repost_of_post_id: str = "",
    payload: bytes = b"",
    attachments: Iterable[feed.Attachment] = (),
    audience: feed.Audience.ValueType = feed.AUDIENCE_UNSPECIFIED,
    feed_ids: Iterable[str] = (),
    labels: Iterable[str] = (),
    mentioned_user_ids: Iterable[str] = (),
    post_id: str = "",
    create_time: datetime | None = None,
    expire_time: datetime | None = None,
    request_id: str = "",
    source_version: int | None = None,
    timeout: float | None = None,
) -> Call[feed.CreatePostResponse]:
    """Stores a post, under a generated ID unless `post_id` is given.

    `repost_of_post_id` alone makes a repost. With any content it makes a quote. A post with an
    `expire_time` disappears at that moment, for good.
    """
    request = feed.CreatePostRequest(
        author_id=author_id,
        text=text,
        reply_to_post_id=reply_to_post_id,
        repost_of_post_id=repost_of_post_id,
        payload=payload,
        attachments=attachments,
        audience=audience,
        feed_ids=one_or_many(feed_ids),
        labels=one_or_many(labels),
        mentioned_user_ids=one_or_many(mentioned_user_ids),
        post_id=post_id,
        create_time=timestamp("create_time", create_time),
        expire_time=timestamp("expire_time", expire_time),
        request_id=or_new(request_id),
        source_version=source_version,
    )
    return Call(request, feed.CreatePostResponse, timeout)


def edit_post(
    author_id: str,
    post_id: str,
    text: str | None = None,
    *,
    payload: bytes | None = None,
    attachments: Iterable[feed.Attachment] | None = None,
    labels: Iterable[str] | None = None,
    mentioned_user_ids: Iterable[str] | None = None,
    request_id: str = "",
    source_version: int | None = None,
    timeout: float | None = None,
) -> Call[feed.EditPostResponse]:
    """Replaces the parts that are given, and keeps the others. An empty value clears its part."""
    request = feed.EditPostRequest(
        author_id=author_id,
        post_id=post_id,
        text=text or "",
        payload=payload or b"",
        attachments=attachments,
        labels=one_or_many(labels),
        mentioned_user_ids=one_or_many(mentioned_user_ids),
        request_id=or_new(request_id),
        source_version=source_version,
    )
    parts = {
        "text": text,
        "payload": payload,
        "attachments": attachments,
        "labels": labels,
        "mentioned_user_ids": mentioned_user_ids,
    }
    request.update_mask.paths.extend(name for name, part in parts.items() if part is not None)
    return Call(request, feed.EditPostResponse, timeout)


def delete_post(
    author_id: str,
    post_id: str,
    *,
    request_id: str = "",
    source_version: int | None = None,
    timeout: float | None = None,
) -> Call[feed.DeletePostResponse]:
    """Deletes one of the author's own posts."""
    request = feed.DeletePostRequest(
        author_id=author_id,
        post_id=post_id,
        request_id=or_new(request_id),
        source_version=source_version,
    )
    return Call(request, feed.DeletePostResponse, timeout)


def undo_repost(
    user_id: str,
    post_id: str,
    *,
    request_id: str = "",
    source_version: int | None = None,
    timeout: float | None = None,
) -> Call[feed.UndoRepostResponse]:
    """Deletes the user's repost of this post, if there is one."""
    request = feed.UndoRepostRequest(
        user_id=user_id,
        post_id=post_id,
        request_id=or_new(request_id),
        source_version=source_version,
    )
    return Call(request, feed.UndoRepostResponse, timeout)


def get_post(
    post_id: str, *, viewer_id: str = "", include: Includes = (), timeout: float | None = None
) -> Call[feed.GetPostResponse]:
    """Reads one post."""
    request = feed.GetPostRequest(post_id=post_id, viewer_id=viewer_id, include=include)
    return Call(request, feed.GetPostResponse, timeout)


def batch_get_posts(
    post_ids: Iterable[str],
    *,
    viewer_id: str = "",
    include: Includes = (),
    timeout: float | None = None,
) -> Call[feed.BatchGetPostsResponse]:
    """Reads up to 100 posts. The results are in the same order, and each has a post or an error."""
    request = feed.BatchGetPostsRequest(
        post_ids=one_or_many(post_ids), viewer_id=viewer_id, include=include
    )
    return Call(request, feed.BatchGetPostsResponse, timeout)


def react(
    user_id: str,
    post_id: str,
    kind: str = "",
    *,
    request_id: str = "",
    source_version: int | None = None,
    timeout: float | None = None,
) -> Call[feed.ReactResponse]:
    """Sets the user's one reaction to a post, and returns the post's counts.

    With no `kind` it is the server's first: `like`.
    """
    request = feed.ReactRequest(
        user_id=user_id,
        post_id=post_id,
        kind=kind,
        request_id=or_new(request_id),
        source_version=source_version,
    )
    return Call(request, feed.ReactResponse, timeout)


def unreact(
    user_id: str,
    post_id: str,
    *,
    request_id: str = "",
    source_version: int | None = None,
    timeout: float | None = None,
) -> Call[feed.UnreactResponse]:
    """Takes the user's reaction back, if there is one, and returns the post's counts."""
    request = feed.UnreactRequest(
        user_id=user_id,
        post_id=post_id,
        request_id=or_new(request_id),
        source_version=source_version,
    )
    return Call(request, feed.UnreactResponse, timeout)


def list_reactions(
    post_id: str,
    *,
    viewer_id: str = "",
    kind: str = "",
    page_size: int = 0,
    page_token: str = "",
    include: Includes = (),
    timeout: float | None = None,
) -> Call[feed.ListReactionsResponse]:
    """Reads who has reacted to a post, newest first."""
    request = feed.ListReactionsRequest(
        post_id=post_id,
        viewer_id=viewer_id,
        kind=kind,
        page_size=page_size,
        page_token=page_token,
        include=include,
    )
    return Call(request, feed.ListReactionsResponse, timeout)
