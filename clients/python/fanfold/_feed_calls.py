"""The calls that read feeds."""

# Arguments have the names of the request's fields, and one of those is `filter`.
# ruff: noqa: A002

from collections.abc import Iterable, Mapping

from fanfold._calls import Call, Includes
from fanfold.v1 import feed_pb2 as feed


def get_home_feed(
    user_id: str,
    *,
    page_size: int = 0,
    page_token: str = "",
    refresh_token: str = "",
    order: feed.FeedOrder.ValueType = feed.FEED_ORDER_UNSPECIFIED,
    filter: feed.FeedFilter | None = None,
    start_post_id: str = "",
    explain: bool = False,
    ad_targeting: Mapping[str, str] | None = None,
    skip_ads: bool = False,
    include: Includes = (),
    timeout: float | None = None,
) -> Call[feed.GetHomeFeedResponse]:
    """Reads the user's home feed or, with `refresh_token`, what is new in it."""
    request = feed.GetHomeFeedRequest(
        user_id=user_id,
        page_size=page_size,
        page_token=page_token,
        refresh_token=refresh_token,
        order=order,
        filter=filter,
        start_post_id=start_post_id,
        explain=explain,
        ad_targeting=ad_targeting,
        skip_ads=skip_ads,
        include=include,
    )
    return Call(request, feed.GetHomeFeedResponse, timeout)


def batch_get_home_feeds(
    requests: Iterable[str | feed.GetHomeFeedRequest], *, timeout: float | None = None
) -> Call[feed.BatchGetHomeFeedsResponse]:
    """Reads up to 100 home feeds, each with its own result. A string is a user's first page."""
    batch = feed.BatchGetHomeFeedsRequest(
        requests=[
            feed.GetHomeFeedRequest(user_id=each) if isinstance(each, str) else each
            for each in requests
        ]
    )
    return Call(batch, feed.BatchGetHomeFeedsResponse, timeout)


def count_new_posts(
    user_id: str,
    refresh_token: str,
    *,
    filter: feed.FeedFilter | None = None,
    timeout: float | None = None,
) -> Call[feed.CountNewPostsResponse]:
    """Counts the items that a refresh with this token and filter would give."""
    request = feed.CountNewPostsRequest(user_id=user_id, refresh_token=refresh_token, filter=filter)
    return Call(request, feed.CountNewPostsResponse, timeout)


def watch_home_feed(
    user_id: str,
    refresh_token: str,
    *,
    filter: feed.FeedFilter | None = None,
    timeout: float | None = None,
) -> Call[feed.WatchHomeFeedResponse]:
    """Yields the count of new posts, at once and whenever it changes, until it is closed.

    It reconnects by itself. `timeout` limits the whole watch; the client's own does not apply.
    """
    request = feed.WatchHomeFeedRequest(user_id=user_id, refresh_token=refresh_token, filter=filter)
    return Call(request, feed.WatchHomeFeedResponse, timeout)


def get_profile_feed(
    author_id: str,
    *,
    viewer_id: str = "",
    page_size: int = 0,
    page_token: str = "",
    filter: feed.FeedFilter | None = None,
    include: Includes = (),
    timeout: float | None = None,
) -> Call[feed.GetProfileFeedResponse]:
    """Reads one author's posts, replies and reposts, newest first."""
    request = feed.GetProfileFeedRequest(
        author_id=author_id,
        viewer_id=viewer_id,
        page_size=page_size,
        page_token=page_token,
        filter=filter,
        include=include,
    )
    return Call(request, feed.GetProfileFeedResponse, timeout)


def get_feed(
    feed_id: str = "",
    *,
    viewer_id: str = "",
    page_size: int = 0,
    page_token: str = "",
    refresh_token: str = "",
    order: feed.FeedOrder.ValueType = feed.FEED_ORDER_UNSPECIFIED,
    filter: feed.FeedFilter | None = None,
    include: Includes = (),
    timeout: float | None = None,
) -> Call[feed.GetFeedResponse]:
    """Reads a group, a topic, a list or a collection or, with no `feed_id`, all public posts."""
    request = feed.GetFeedRequest(
        feed_id=feed_id,
        viewer_id=viewer_id,
        page_size=page_size,
        page_token=page_token,
        refresh_token=refresh_token,
        order=order,
        filter=filter,
        include=include,
    )
    return Call(request, feed.GetFeedResponse, timeout)
