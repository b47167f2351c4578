"""Reading notifications and events as short tuples."""

from fanfold.v1.admin_pb2 import EventType
from fanfold.v1.feed_pb2 import NotificationType
from fanfold_server.infra.sealed_tokens import unseal
from fanfold_server.notifications.groups import TYPES
from fanfold_server.notifications.marks import seen_by


def kinds(*names):
    return [f"NOTIFICATION_TYPE_{name}" for name in names]


def lines(*pages):
    """Each group's type, its post or feed, and its actors."""
    return [
        (
            NotificationType.Name(group.type).removeprefix("NOTIFICATION_TYPE_"),
            group.post.post_id or group.feed_id,
            *group.actor_ids,
        )
        for page in pages
        for group in page.groups
    ]


async def page(api, user, **fields):
    return await api.call("ListNotifications", user_id=user, **fields)


def marks_in(api, user, reply):
    """No two tokens are alike, so tests compare what they hold."""
    return seen_by(api.parts.signer, user, reply.read_token)


def cursor_in(api, user, reply, types=()):
    """None on the last page."""
    if not reply.next_page_token:
        return None
    numbers = sorted(set(map(NotificationType.Value, types))) or TYPES
    context = "notifications", user, *map(str, numbers)
    return unseal(api.parts.signer, "page_token", reply.next_page_token, *context)


async def rest_of(api, user, first, **fields):
    pages = [first]
    while token := pages[-1].next_page_token:
        pages.append(await page(api, user, page_token=token, **fields))
        before, after = (cursor_in(api, user, it, fields.get("types", ())) for it in pages[-2:])
        assert after != before, "the token did not move"
    return pages


async def badge(api, user, **fields):
    return (await api.call("CountUnreadNotifications", user_id=user, **fields)).unread_count


async def inbox(api, user):
    """Once everything has settled. It also checks the two counts against the groups."""
    await api.call("WaitForFanout")
    pages = await rest_of(api, user, await page(api, user))
    unread = sum(group.unread for it in pages for group in it.groups)
    assert pages[0].unread_count == await badge(api, user) == min(unread, 100)
    return lines(*pages)


async def mark_read(api, user, seen=None, **fields):
    seen = seen or await page(api, user)
    await api.call("MarkNotificationsRead", user_id=user, read_token=seen.read_token, **fields)


def brief(event):
    """Its type, and the IDs that it has."""
    ids = event.user_id, event.target_id, event.post_id, event.feed_id
    return EventType.Name(event.type).removeprefix("EVENT_TYPE_"), *filter(None, ids)


class Consumer:
    def __init__(self, api, **fields):
        self._api, self._fields, self.cursor = api, fields, ""

    async def events(self):
        """Those since the last call."""
        events = []
        while True:
            reply = await self._api.call("ListEvents", cursor=self.cursor, **self._fields)
            events, self.cursor = [*events, *reply.events], reply.cursor
            if reply.caught_up:
                return events

    async def news(self):
        return list(map(brief, await self.events()))


def pushes(api):
    return Consumer(api, types=["EVENT_TYPE_NOTIFICATION_CREATED"])
