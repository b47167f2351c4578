"""The calls that read a user's notifications, and mark them as read."""

from collections.abc import Iterable

from fanfold._calls import Call, Includes, or_new
from fanfold.v1 import feed_pb2 as feed


def list_notifications(
    user_id: str,
    *,
    page_size: int = 0,
    page_token: str = "",
    types: Iterable[feed.NotificationType.ValueType] = (),
    include: Includes = (),
    timeout: float | None = None,
) -> Call[feed.ListNotificationsResponse]:
    """Reads the user's notifications in groups, newest activity first."""
    request = feed.ListNotificationsRequest(
        user_id=user_id, page_size=page_size, page_token=page_token, types=types, include=include
    )
    return Call(request, feed.ListNotificationsResponse, timeout)


def mark_notifications_read(
    user_id: str,
    read_token: str,
    *,
    request_id: str = "",
    source_version: int | None = None,
    timeout: float | None = None,
) -> Call[feed.MarkNotificationsReadResponse]:
    """Marks as read every page of the list that gave the token. Later notifications stay unread."""
    request = feed.MarkNotificationsReadRequest(
        user_id=user_id,
        read_token=read_token,
        request_id=or_new(request_id),
        source_version=source_version,
    )
    return Call(request, feed.MarkNotificationsReadResponse, timeout)


def count_unread_notifications(
    user_id: str,
    *,
    types: Iterable[feed.NotificationType.ValueType] = (),
    timeout: float | None = None,
) -> Call[feed.CountUnreadNotificationsResponse]:
    """Counts the unread groups, for a badge. 100 means 100 or more."""
    request = feed.CountUnreadNotificationsRequest(user_id=user_id, types=types)
    return Call(request, feed.CountUnreadNotificationsResponse, timeout)


def watch_unread_notifications(
    user_id: str,
    *,
    types: Iterable[feed.NotificationType.ValueType] = (),
    timeout: float | None = None,
) -> Call[feed.WatchUnreadNotificationsResponse]:
    """Yields a reply with the `unread_count`, at once and whenever it changes, until it is closed.

    It reconnects by itself. `timeout` limits the whole watch; the client's own does not apply.
    """
    request = feed.WatchUnreadNotificationsRequest(user_id=user_id, types=types)
    return Call(request, feed.WatchUnreadNotificationsResponse, timeout)
