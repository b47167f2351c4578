"""The calls that make, change and list groups, lists and collections."""

from datetime import datetime

from fanfold._calls import Call, or_new, timestamp
from fanfold.v1 import feed_pb2 as feed


def create_feed(
    owner_id: str,
    feed_id: str,
    kind: feed.FeedKind.ValueType,
    *,
    visibility: feed.FeedVisibility.ValueType = feed.FEED_VISIBILITY_UNSPECIFIED,
    post_policy: feed.PostPolicy.ValueType = feed.POST_POLICY_UNSPECIFIED,
    payload: bytes = b"",
    request_id: str = "",
    source_version: int | None = None,
    timeout: float | None = None,
) -> Call[feed.CreateFeedResponse]:
    """Creates a group, a list or a collection. It is private unless `visibility` says otherwise."""
    request = feed.CreateFeedRequest(
        owner_id=owner_id,
        feed_id=feed_id,
        kind=kind,
        visibility=visibility,
        post_policy=post_policy,
        payload=payload,
        request_id=or_new(request_id),
        source_version=source_version,
    )
    return Call(request, feed.CreateFeedResponse, timeout)


def get_feed_info(
    feed_id: str, *, viewer_id: str = "", timeout: float | None = None
) -> Call[feed.GetFeedInfoResponse]:
    """Reads a feed's own fields, and whether the viewer follows it."""
    request = feed.GetFeedInfoRequest(feed_id=feed_id, viewer_id=viewer_id)
    return Call(request, feed.GetFeedInfoResponse, timeout)


def update_feed(
    user_id: str,
    feed_id: str,
    *,
    payload: bytes | None = None,
    post_policy: feed.PostPolicy.ValueType = feed.POST_POLICY_UNSPECIFIED,
    request_id: str = "",
    source_version: int | None = None,
    timeout: float | None = None,
) -> Call[feed.UpdateFeedResponse]:
    """Replaces the parts that are given, and keeps the others. An empty payload clears it."""
    request = feed.UpdateFeedRequest(
        user_id=user_id,
        feed_id=feed_id,
        payload=payload,
        post_policy=post_policy,
        request_id=or_new(request_id),
        source_version=source_version,
    )
    return Call(request, feed.UpdateFeedResponse, timeout)


def delete_feed(
    user_id: str,
    feed_id: str,
    *,
    request_id: str = "",
    source_version: int | None = None,
    timeout: float | None = None,
) -> Call[feed.DeleteFeedResponse]:
    """Deletes one of the user's own feeds, but not its posts. It cannot be undone."""
    request = feed.DeleteFeedRequest(
        user_id=user_id,
        feed_id=feed_id,
        request_id=or_new(request_id),
        source_version=source_version,
    )
    return Call(request, feed.DeleteFeedResponse, timeout)


def list_feeds(
    user_id: str,
    *,
    viewer_id: str = "",
    kind: feed.FeedKind.ValueType = feed.FEED_KIND_UNSPECIFIED,
    page_size: int = 0,
    page_token: str = "",
    timeout: float | None = None,
) -> Call[feed.ListFeedsResponse]:
    """Reads the feeds that the user owns and the viewer may read, newest first."""
    request = feed.ListFeedsRequest(
        user_id=user_id, viewer_id=viewer_id, kind=kind, page_size=page_size, page_token=page_token
    )
    return Call(request, feed.ListFeedsResponse, timeout)


def list_followed_feeds(
    user_id: str,
    *,
    viewer_id: str = "",
    kind: feed.FeedKind.ValueType = feed.FEED_KIND_UNSPECIFIED,
    page_size: int = 0,
    page_token: str = "",
    timeout: float | None = None,
) -> Call[feed.ListFollowedFeedsResponse]:
    """Reads the feeds that the user follows and the viewer may read, newest follow first."""
    request = feed.ListFollowedFeedsRequest(
        user_id=user_id, viewer_id=viewer_id, kind=kind, page_size=page_size, page_token=page_token
    )
    return Call(request, feed.ListFollowedFeedsResponse, timeout)


def add_to_feed(
    user_id: str,
    feed_id: str,
    *,
    post_id: str = "",
    author_id: str = "",
    create_time: datetime | None = None,
    request_id: str = "",
    source_version: int | None = None,
    timeout: float | None = None,
) -> Call[feed.AddToFeedResponse]:
    """Adds a post to the user's collection, or an author to their list."""
    request = feed.AddToFeedRequest(
        user_id=user_id,
        feed_id=feed_id,
        post_id=post_id,
        author_id=author_id,
        create_time=timestamp("create_time", create_time),
        request_id=or_new(request_id),
        source_version=source_version,
    )
    return Call(request, feed.AddToFeedResponse, timeout)


def remove_from_feed(
    user_id: str,
    feed_id: str,
    *,
    post_id: str = "",
    author_id: str = "",
    request_id: str = "",
    source_version: int | None = None,
    timeout: float | None = None,
) -> Call[feed.RemoveFromFeedResponse]:
    """Removes a post from a collection, a group or a topic, or an author from a list."""
    request = feed.RemoveFromFeedRequest(
        user_id=user_id,
        feed_id=feed_id,
        post_id=post_id,
        author_id=author_id,
        request_id=or_new(request_id),
        source_version=source_version,
    )
    return Call(request, feed.RemoveFromFeedResponse, timeout)


def list_feed_authors(
    feed_id: str,
    *,
    viewer_id: str = "",
    page_size: int = 0,
    page_token: str = "",
    timeout: float | None = None,
) -> Call[feed.ListFeedAuthorsResponse]:
    """Reads a list's authors, last added first."""
    request = feed.ListFeedAuthorsRequest(
        feed_id=feed_id, viewer_id=viewer_id, page_size=page_size, page_token=page_token
    )
    return Call(request, feed.ListFeedAuthorsResponse, timeout)
