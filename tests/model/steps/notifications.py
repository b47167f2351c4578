"""Steps that make, read and mark notifications. The notifier runs only here, and when settling."""

import random

from hypothesis import strategies as st

from tests.model.actions.base import READERS
from tests.model.notifications import FOLLOW_TYPES
from tests.model.steps.base import Steps, one_of, picks, readers, seeds, seldom, step, users

_TYPES = [(), (), (), FOLLOW_TYPES, ("REACTION",), ("REACTION", "REPOST"), ("REPLY", "MENTION")]
_LAST_DAY = 5

types = st.sampled_from(_TYPES)
sizes = st.sampled_from([1, 2, 5])


class NotificationSteps(Steps):
    @step(reader=readers, next_day=seldom)
    async def run_the_notifier(self, reader, next_day):
        """The badge is warm beforehand, and no job has run afterwards."""
        notifications = self.world.notifications
        notifications.day = min(notifications.day + next_day, _LAST_DAY)
        await self.do.check_badge(reader)
        await self.do.notify()
        self.do.change_server()
        await self.do.check_badge(reader)

    @step(reader=readers, seed=seeds, notify=st.booleans())
    async def crowd_round_a_reader(self, reader, seed, notify):
        chance = random.Random(seed)
        crowd = chance.choice([2, 3, len(self._others(reader))])
        await self.crowd_round(reader, chance, crowd, notify)

    async def crowd_round(self, reader, chance, crowd, notify=True):
        post, others = await self._post_of(reader, chance.randrange(60)), self._others(reader)
        name = chance.choice(["REACTION", "REACTION", "REPOST", "FOLLOW", "MENTION"])
        for actor in chance.sample(others, crowd):
            await self._do_or_undo(actor, name, reader, post)
        if notify or crowd == len(others):
            await self.do.notify()
        if crowd == len(others):
            await self.do.list_notifications(reader, size=2)

    @step(reader=readers | users, types=types, size=sizes, to_the_end=st.booleans())
    async def list_notifications(self, reader, types, size, to_the_end):
        scroll = await self.do.list_notifications(reader, types, size)
        if to_the_end:
            await self.do.finish_notifications(scroll, size + 2)

    @step(pick=picks, size=sizes, to_the_end=seldom)
    async def page_on_through_notifications(self, pick, size, to_the_end):
        do = self.do
        if not (unfinished := [it for it in do.notification_scrolls if not it.ended]):
            await do.list_notifications(one_of(READERS, pick), size=size)
        elif to_the_end:
            await do.finish_notifications(one_of(unfinished, pick))
        else:
            await do.page_notifications(one_of(unfinished, pick), size)

    @step(reader=readers, seed=seeds, by_a_mute=st.booleans(), change_first=st.booleans())
    async def move_a_group_under_a_scroll(self, reader, seed, by_a_mute, change_first):
        """A group's latest act goes, or comes back, with another group between it and the last."""
        do, chance = self.do, random.Random(seed)
        first, between, last = chance.sample(self._others(reader), 3)
        post, other = await do.post(reader), await self._post_of(reader, seed)
        for actor, liked in [(first, post), (between, other), (last, post)]:
            await do.react(actor, liked, "like")
        await do.notify()

        async def change():
            if by_a_mute:
                is_muted = (reader, last) in self.world.mutes
                await (do.unmute if is_muted else do.mute)(reader, last)
            else:
                await self._do_or_undo(last, "REACTION", reader, post)
                await do.notify()

        if change_first:
            await change()
        scroll = await do.list_notifications(reader, chance.choice([(), ("REACTION",)]), size=1)
        await change()
        if not scroll.ended:
            await do.page_notifications(scroll, 1)
        if not change_first:
            await change()
        await do.finish_notifications(scroll)

    @step(reader=readers | users, types=types, lose_its_key=seldom)
    async def read_a_badge(self, reader, types, lose_its_key):
        if lose_its_key:
            await self.driver.ledger.drop_badge(self.do.server, reader)
        await self.do.check_badge(reader, types)

    @step(reader=readers, pick=picks, by_a_mark=st.booleans())
    async def overtake_the_fill_of_a_badge(self, reader, pick, by_a_mark):
        do = self.do
        stall = await self.driver.stall_fill(do.server, "badge", reader)
        if by_a_mark:
            await do.mark_read(await do.list_notifications(reader, size=1))
        else:
            await do.react(one_of(self._others(reader), pick), await do.post(reader), "like")
            await do.notify()
        await do.end_stall(stall)
        await do.check_badge(reader)

    @step(reader=readers, pick=picks, types=types, anew=seldom)
    async def mark_notifications_read(self, reader, pick, types, anew):
        do = self.do
        if anew or not do.markable:
            scroll = await do.list_notifications(reader, types, size=1)
        else:
            scroll = one_of(do.markable, pick)
        await do.check_badge(scroll.reader)
        await do.mark_read(scroll)
        do.change_server()
        await do.check_badge(scroll.reader)

    @step(reader=readers, seed=seeds, notify=st.booleans(), consume=st.booleans())
    async def overtake_a_reactions_commit(self, reader, seed, notify, consume):
        do, post = self.do, await self._post_of(reader, seed)
        slow, quick = random.Random(seed).sample(self._others(reader), 2)
        consumer = one_of(do.consumers or [do.add_consumer(from_now=True)], seed)

        async def meanwhile():
            await self._do_or_undo(quick, "REACTION", reader, post)
            if notify:
                await do.notify()
                await do.list_notifications(reader, size=1)
            if consume:
                await do.consume(consumer, 100)

        await do.react_with_a_slow_commit(slow, post, meanwhile)
        await do.notify()
        await do.consume(consumer, 100)
        await do.list_notifications(reader, ("REACTION",), size=2)

    def _others(self, reader):
        return [user for user in self.living() if user != reader]

    async def _post_of(self, reader, pick):
        own = [it for it in self.world.live_posts() if it.author == reader and not it.is_repost]
        return one_of(own[-3:], pick) if own else await self.do.post(reader)

    async def _do_or_undo(self, actor, name, reader, post):
        do, world = self.do, self.world
        match name:
            case "REACTION" if world.reactions.get((actor, post)):
                await do.unreact(actor, post)
            case "REACTION":
                await do.react(actor, post, "like")
            case "REPOST":
                await (do.undo_repost if world.repost_by(actor, post) else do.repost)(actor, post)
            case "FOLLOW":
                is_new = world.follow_state(actor, reader) == "NONE"
                await (do.follow if is_new else do.unfollow)(actor, reader)
            case "MENTION":
                own = await self._post_of(actor, 0)
                mentions = () if reader in own.content.mentions else (reader,)
                await do.edit(own, own.content._replace(mentions=mentions))
