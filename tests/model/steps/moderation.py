"""Steps that moderate accounts and posts, and that let timed states and stories end."""

import random

from hypothesis import strategies as st

from tests.model.actions.base import READERS, USERS
from tests.model.steps.base import Steps, one_of, picks, readers, seeds, seldom, step, users
from tests.model.views import view_of

# With more, the readers would soon have nothing to read.
_MAX_ACCOUNTS = 2
_MAX_POSTS = 4


class ModerationSteps(Steps):
    @step(user=users, seed=seeds, reader=readers, poll=st.booleans())
    async def moderate_an_account(self, user, seed, reader, poll):
        do, world, chance = self.do, self.world, random.Random(seed)
        moderated = [it for it in self.living() if world.account(it).moderation.hides()]
        if len(moderated) >= chance.randint(1, _MAX_ACCOUNTS):
            user = chance.choice(moderated)
        await do.check_badge(reader)
        await do.moderate_user(user, **self.some_decision(world.account(user).moderation, chance))
        if poll:
            do.change_server()
            await do.poll()
        await do.get_users(chance.choice([reader, user, ""]), [user, reader])
        await self._look_for(self.some_post(seed, lambda it: it.author == user), reader, chance)

    @step(seed=seeds, reader=readers)
    async def moderate_a_post(self, seed, reader):
        do, chance = self.do, random.Random(seed)
        moderated = [it for it in self.world.live_posts() if it.moderation.hides()]
        is_enough = len(moderated) >= chance.randint(1, _MAX_POSTS)
        post = chance.choice(moderated) if is_enough else self.some_post(seed)
        await do.check_badge(reader)
        await do.moderate_post(post, **self.some_decision(post.moderation, chance))
        do.change_server()
        await self._look_for(post, reader, chance)

    @step(reader=readers, seed=seeds, the_account=st.booleans(), timed=st.booleans())
    async def hide_what_was_notified_and_bring_it_back(self, reader, seed, the_account, timed):
        """The caches are lost and made again meanwhile, so none may leave out what is hidden."""
        do, chance = self.do, random.Random(seed)
        author = self.someone_followed(reader, seed)
        own = self.some_post(seed, lambda it: it.author == reader)
        if not (post := await do.post(author, **{chance.choice(["parent", "original"]): own})):
            return
        moderate, subject = (do.moderate_user, author) if the_account else (do.moderate_post, post)
        if chance.random() < 0.5:
            await do.settle()
        await moderate(subject, chance.choice(["HIDDEN", "AUTHOR_ONLY"]), ticks=int(timed))
        await self.driver.flush()
        await do.settle()
        await self._look_for(post, reader, chance)
        await (do.move_the_clock() if timed else moderate(subject, "VISIBLE"))
        if chance.random() < 0.5:
            await do.end_what_is_timed()
            await do.settle()
        await do.check_badge(reader)
        await do.begin_scroll(reader, keep_its_token=False)

    @step(seed=seeds, user=users)
    async def write_to_a_moderated_or_expired_post(self, seed, user):
        do, chance, world = self.do, random.Random(seed), self.world
        post = self.some_post(seed, lambda it: it.has_expired or world.is_moderated(it))
        user = chance.choice([user, post.author])
        writes = [
            lambda: do.react(user, post, "like"),
            lambda: do.unreact(user, post),
            lambda: do.post(user, parent=post),
            lambda: do.post(user, original=post),
            lambda: do.repost(user, post),
            lambda: do.edit(post),
            lambda: do.delete(post),
            lambda: do.retry_making(post),
        ]
        for write in chance.sample(writes, 3):
            await write()

    @step(author=users, reader=readers, seed=seeds, expire_now=st.booleans())
    async def post_a_story(self, author, reader, seed, expire_now):
        do, chance = self.do, random.Random(seed)
        parent = chance.choice([None, self.some_post(seed, lambda it: it.author == reader)])
        story = await do.post(
            chance.choice([author, reader]), parent, ticks=chance.choice([1, 1, 2])
        )
        if not story:
            return
        repost = {"original": story, "is_repost": True}
        links = chance.choice([{"parent": story}, {"original": story}, repost])
        await do.post(chance.choice(USERS), **links)
        await do.react(chance.choice(USERS), story, "like")
        if expire_now:
            await do.notify()
            await self._look_for(story, reader, chance)
            await do.move_the_clock()
            await self._look_for(story, reader, chance)
            await do.retry_making(story)

    @step(reader=readers, pick=picks, erase=seldom)
    async def move_the_clock(self, reader, pick, erase):
        do = self.do
        await do.check_badge(reader)
        await do.move_the_clock()
        if erase:
            await do.end_what_is_timed()
        await self._look_for(
            self.some_post(pick, lambda it: it.has_expired), reader, random.Random(pick)
        )

    @step(pick=picks)
    async def end_what_is_timed(self, pick):
        await self.do.end_what_is_timed()
        await self.do.read_every_event()
        await self.do.check_badge(one_of(READERS, pick))

    async def _look_for(self, post, reader, chance):
        """In a few of the places where it could show, as a reader or as its author."""
        do, viewer = self.do, chance.choice([reader, reader, post.author])
        await do.check_badge(reader)
        await do.get_post(viewer, post)
        feed_id = chance.choice(["", *post.feeds])
        reads = [
            lambda: do.begin_scroll(reader, keep_its_token=False),
            lambda: do.refresh(reader),
            lambda: do.open(do.profile(viewer, post.author)),
            lambda: do.open(do.scroll(view_of(self.world, viewer, feed_id))),
            lambda: do.open(do.thread(viewer, post.root)),
            lambda: do.list_notifications(reader, size=3),
        ]
        for read in chance.sample(reads, 2):
            await read()
