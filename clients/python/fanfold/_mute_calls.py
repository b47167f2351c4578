"""The calls that mute accounts, feeds and keywords."""

from datetime import datetime

from fanfold._calls import Call, or_new, timestamp
from fanfold.v1 import feed_pb2 as feed


def mute(
    user_id: str,
    target_id: str = "",
    *,
    feed_id: str = "",
    expire_time: datetime | None = None,
    request_id: str = "",
    source_version: int | None = None,
    timeout: float | None = None,
) -> Call[feed.MuteResponse]:
    """Hides the posts of the target, or of a feed, from the user until `expire_time`, if any."""
    request = feed.MuteRequest(
        user_id=user_id,
        target_id=target_id,
        feed_id=feed_id,
        expire_time=timestamp("expire_time", expire_time),
        request_id=or_new(request_id),
        source_version=source_version,
    )
    return Call(request, feed.MuteResponse, timeout)


def unmute(
    user_id: str,
    target_id: str = "",
    *,
    feed_id: str = "",
    request_id: str = "",
    source_version: int | None = None,
    timeout: float | None = None,
) -> Call[feed.UnmuteResponse]:
    """Lifts the mute of the target or of a feed, if there is one."""
    request = feed.UnmuteRequest(
        user_id=user_id,
        target_id=target_id,
        feed_id=feed_id,
        request_id=or_new(request_id),
        source_version=source_version,
    )
    return Call(request, feed.UnmuteResponse, timeout)


def list_mutes(
    user_id: str, *, page_size: int = 0, page_token: str = "", timeout: float | None = None
) -> Call[feed.ListMutesResponse]:
    """Reads the accounts and feeds that the user mutes, newest first."""
    request = feed.ListMutesRequest(user_id=user_id, page_size=page_size, page_token=page_token)
    return Call(request, feed.ListMutesResponse, timeout)


def mute_keyword(
    user_id: str,
    keyword: str,
    *,
    expire_time: datetime | None = None,
    request_id: str = "",
    source_version: int | None = None,
    timeout: float | None = None,
) -> Call[feed.MuteKeywordResponse]:
    """Hides the posts with this word or phrase from the user until `expire_time`, if any."""
    request = feed.MuteKeywordRequest(
        user_id=user_id,
        keyword=keyword,
        expire_time=timestamp("expire_time", expire_time),
        request_id=or_new(request_id),
        source_version=source_version,
    )
    return Call(request, feed.MuteKeywordResponse, timeout)


def unmute_keyword(
    user_id: str,
    keyword: str,
    *,
    request_id: str = "",
    source_version: int | None = None,
    timeout: float | None = None,
) -> Call[feed.UnmuteKeywordResponse]:
    """Lifts the mute of a keyword, if there is one."""
    request = feed.UnmuteKeywordRequest(
        user_id=user_id,
        keyword=keyword,
        request_id=or_new(request_id),
        source_version=source_version,
    )
    return Call(request, feed.UnmuteKeywordResponse, timeout)


def list_muted_keywords(
    user_id: str, *, page_size: int = 0, page_token: str = "", timeout: float | None = None
) -> Call[feed.ListMutedKeywordsResponse]:
    """Reads the keywords that the user mutes, newest first."""
    request = feed.ListMutedKeywordsRequest(
        user_id=user_id, page_size=page_size, page_token=page_token
    )
    return Call(request, feed.ListMutedKeywordsResponse, timeout)
