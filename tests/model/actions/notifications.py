"""Reading notifications and badges, and marking them as read. The model judges every reply."""

import asyncio

from tests.model.actions.events import EventActions
from tests.model.actions.jobs import JobActions
from tests.model.driver import outcome_of
from tests.model.notification_scrolls import NotificationScroll, check_unread_count
from tests.model.sight import sights

_MAX_OPEN_SCROLLS = 3
_MAX_READ_TOKENS = 6
_LARGEST_PAGE = 100


class NotificationActions(JobActions, EventActions):
    def __init__(self, driver):
        super().__init__(driver)
        self.notification_scrolls = []
        # The scrolls whose read tokens are kept, oldest first.
        self.markable = []
        self._group_ids = {}

    async def list_notifications(self, reader, types=(), size=_LARGEST_PAGE):
        day_of = self.driver.ledger.day_of
        scroll = NotificationScroll(
            self.world, reader, types, day_of, self._group_ids, self.reached
        )
        await self.page_notifications(scroll, size)
        if not scroll.ended:
            self.notification_scrolls = [*self.notification_scrolls, scroll][-_MAX_OPEN_SCROLLS:]
        if not self.world.is_deleted(reader):
            self.markable = [*self.markable, scroll][-_MAX_READ_TOKENS:]
        return scroll

    async def page_notifications(self, scroll, size):
        includes = self.next_includes(scroll.reader)
        fields = scroll.request() | includes.request()
        page = await outcome_of(self.server.call("ListNotifications", page_size=size, **fields))
        await self.driver.quiesce()
        # The reply has no way to say that it lacks a preview, so it is refused instead.
        if page == "UNAVAILABLE" and self.driver.slots_are_taken and includes.may_need_a_query:
            return await self.page_notifications(scroll, size)
        assert not isinstance(page, str), f"G7: ListNotifications was {page} with nothing wrong"
        scroll.check(page, size, self.server)
        return includes.check(page, page.groups)

    async def finish_notifications(self, scroll, size=_LARGEST_PAGE):
        while not scroll.ended:
            self.change_server()
            await self.page_notifications(scroll, size)

    async def check_badge(self, reader, types=()):
        names = [f"NOTIFICATION_TYPE_{it}" for it in types]
        reply = await self.server.call("CountUnreadNotifications", user_id=reader, types=names)
        await self.driver.quiesce()
        notifications = self.world.notifications
        may_show, must_show = (
            notifications.groups(sight, reader, types, len(notifications.all))
            for sight in sights(self.world, reader, self.server)
        )
        late = self.world.just_ended | self.world.just_visible
        must_show = {
            group: counted
            for group, acts in must_show.items()
            if (counted := [it for it in acts if it.act.actor not in late])
        }
        what = f"{reader}'s badge"
        check_unread_count(reply.unread_count, notifications, may_show, must_show, what)
        self.reached["badges above 0"] += reply.unread_count > 0

    async def mark_read(self, scroll):
        reader, notifications = scroll.reader, self.world.notifications
        if not await self.write(
            "MarkNotificationsRead", user_id=reader, read_token=scroll.read_token
        ):
            return
        covered = notifications.of(reader, scroll.types, scroll.up_to)
        if unread := list(filter(notifications.may_be_unread, covered)):
            # The reader cannot tell whether a mark moved over what is hidden from them.
            _, must = sights(self.world, reader)
            is_sure = any(
                not it.undone and must.is_told_of(it) and notifications.is_unread(it)
                for it in unread
                if it.number <= scroll.surely_to.get(it.act.type, 0)
            )
            self.world.log.expect("NOTIFICATIONS_READ", reader, is_sure=is_sure)
        notifications.mark_read(reader, scroll.types, scroll.up_to, scroll.surely_to)
        everything = notifications.of(reader, scroll.types, len(notifications.all))
        self.reached["read tokens used late"] += len(everything) > len(covered)

    async def audit_notifications(self, readers):
        await self.read_every_event()
        for reader in readers:
            await self.finish_notifications(await self.list_notifications(reader))
            await self.check_badge(reader)

    async def react_with_a_slow_commit(self, user, post, meanwhile):
        """The reaction stores its event and its act, and commits only after `meanwhile`."""
        ledger, began = self.driver.ledger, self.world.log.tick()
        async with ledger.next_commit_held():
            write = asyncio.create_task(self.react(user, post, "like", began))
            if await ledger.is_held(write):
                self.change_server()
                await meanwhile()
                self.reached["events overtaken"] += 1
        await write
