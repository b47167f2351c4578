"""The calls that read the log of events."""

from collections.abc import Iterable

from fanfold._calls import Call
from fanfold.v1 import admin_pb2 as admin


def list_events(
    cursor: str = "",
    *,
    page_size: int = 0,
    types: Iterable[admin.EventType.ValueType] = (),
    from_now: bool = False,
    timeout: float | None = None,
) -> Call[admin.ListEventsResponse]:
    """Reads the events after a cursor, oldest first. Go on from its `cursor` until `caught_up`.

    With no cursor it starts at the oldest event that is kept or, with `from_now`, after the newest.
    It raises `CursorExpiredError` if events after the cursor are no longer kept.
    """
    request = admin.ListEventsRequest(
        cursor=cursor, page_size=page_size, types=types, from_now=from_now
    )
    return Call(request, admin.ListEventsResponse, timeout)


def watch_events(
    cursor: str = "",
    *,
    page_size: int = 0,
    types: Iterable[admin.EventType.ValueType] = (),
    from_now: bool = False,
    timeout: float | None = None,
) -> Call[admin.WatchEventsResponse]:
    """Yields replies like those of `list_events`, at once and as events come, until it is closed.

    Save a reply's `cursor` once you have dealt with its `events`, of which there may be none. With
    `from_now`, "now" is when the first reply is read, and not when this is called.

    It reconnects by itself, from the latest cursor that it yielded, so no event is missed.
    `timeout` limits the whole watch; the client's own does not apply.
    """
    request = admin.WatchEventsRequest(
        cursor=cursor, page_size=page_size, types=types, from_now=from_now
    )
    return Call(request, admin.WatchEventsResponse, timeout)
