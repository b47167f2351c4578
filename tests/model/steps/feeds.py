"""Steps that change named feeds: who owns and follows them, and what they hold."""

import random

from hypothesis import strategies as st

from tests.model.actions.base import READERS, USERS
from tests.model.model import TOPICS
from tests.model.steps.base import IDLE, Steps, one_of, picks, readers, seeds, seldom, step, users
from tests.model.views import view_of

KINDS = ["GROUP", "LIST", "COLLECTION"]
_POLICIES = ["MEMBERS", "MEMBERS", "ANYONE", "OWNER"]
# Of each kind, besides the topics. With more, steps would seldom meet in one.
_MAX_FEEDS = {"GROUP": 3, "LIST": 2, "COLLECTION": 2}

rarely = st.sampled_from([False] * 7 + [True])


class FeedSteps(Steps):
    async def begin_with_feeds(self, chance):
        for topic in TOPICS:
            await self._gain_followers(topic, chance)
        await self._create("GROUP", chance, private=True)
        await self._create("GROUP", chance)
        await self._create("LIST", chance)

    @step(kind=st.sampled_from(KINDS), seed=seeds, by_another=rarely)
    async def create_or_delete_a_feed(self, kind, seed, by_another):
        chance, feeds = random.Random(seed), self._owned(kind)
        if len(feeds) < chance.randint(1, _MAX_FEEDS[kind]):
            return await self._create(kind, chance)
        feed_id = chance.choice(feeds)
        await self.do.delete_feed(self._actor(feed_id, by_another), feed_id)
        self.do.change_server()
        await self.do.begin_scroll(reader := chance.choice(READERS), keep_its_token=False)
        return await self._read(reader, feed_id)

    @step(pick=picks, policy=st.sampled_from(_POLICIES), by_another=rarely)
    async def change_a_post_policy(self, pick, policy, by_another):
        feed_id = await self.some_feed("GROUP", pick)
        await self.do.set_post_policy(self._actor(feed_id, by_another), feed_id, policy)
        await self.do.check_feed_info(one_of(USERS, pick), feed_id)

    @step(
        user=readers | users,
        some_picks=st.lists(picks, min_size=1, max_size=3),
        approve=st.booleans(),
    )
    async def join_feeds(self, user, some_picks, approve):
        world = self.world
        for pick in some_picks:
            others = [it for it in world.live_feeds(*KINDS) if (user, it) not in world.follows]
            feed_id = one_of(others if others and pick % 10 else list(world.feeds), pick)
            await self.do.follow(user, feed_id)
            if approve and (user, feed_id) in world.requests:
                await self.do.approve(feed_id, user)

    @step(reader=readers, pick=picks, by_the_owner=st.booleans(), come_back=st.booleans())
    async def leave_a_feed_and_read_it_elsewhere(self, reader, pick, by_the_owner, come_back):
        """It must hold on the other server at once, by every way of reading."""
        do, world = self.do, self.world
        if not (followed := [it for it in world.feeds if (reader, it) in world.follows]):
            return IDLE
        feed_id = one_of(followed, pick)
        if by_the_owner and feed_id not in TOPICS:
            await do.remove_follower(feed_id, reader)
        else:
            await do.unfollow(reader, feed_id)
        do.change_server()
        await self._read(reader, feed_id)
        await do.begin_scroll(reader, keep_its_token=False)
        await do.get_post(reader, self.some_post(pick, lambda it: feed_id in it.root.feeds))
        if come_back:
            await do.follow(reader, feed_id)
        return await do.approve(feed_id, reader) if (reader, feed_id) in world.requests else None

    @step(pick=picks, authors=st.lists(users, min_size=1, max_size=3), by_another=rarely)
    async def add_or_remove_authors(self, pick, authors, by_another):
        feed_id = await self.some_feed("LIST", pick)
        user = self._actor(feed_id, by_another)
        for author in authors:
            is_listed = (feed_id, author) in self.world.follows
            await (self.do.remove_author if is_listed else self.do.add_author)(
                user, feed_id, author
            )

    @step(pick=picks, some_picks=st.lists(picks, min_size=1, max_size=3), by_another=rarely)
    async def add_or_remove_bookmarks(self, pick, some_picks, by_another):
        feed_id = await self.some_feed("COLLECTION", pick)
        user = self._actor(feed_id, by_another)
        view = view_of(self.world, self._actor(feed_id), feed_id)
        if view not in self.do.latest and await self.do.open(scroll := self.do.scroll(view)):
            self.do.keep(scroll)
        for post in map(self.some_post, some_picks):
            is_there = post.subject in self.world.feeds[feed_id].bookmarks
            await (self.do.remove_post if is_there else self.do.add_post)(user, feed_id, post)
        if view in self.do.latest:
            await self.do.refresh(view)

    @step(pick=picks, reader=readers, by_its_author=st.booleans(), by_another=rarely)
    async def remove_a_post_from_a_group(self, pick, reader, by_its_author, by_another):
        if not (post := self.some_post(pick, lambda it: it.feeds)).feeds:
            return IDLE
        feed_id = one_of(post.feeds, pick)
        is_for_author = by_its_author or feed_id in TOPICS
        user = post.author if is_for_author and not by_another else self._actor(feed_id, by_another)
        await self.do.remove_post(user, feed_id, post)
        self.do.change_server()
        await self._read(reader, feed_id)
        return await self.do.open(self.do.home(reader))

    @step(
        pick=picks,
        reader=readers,
        change=st.sampled_from(["unmention", "remove", "delete"]),
        private=seldom,
    )
    async def narrow_a_threads_audience(self, pick, reader, change, private):
        """The reply is cached with its first post's audience, which then changes."""
        do, author = self.do, one_of([it for it in self.living() if it != reader], pick)
        topic, content = one_of(list(TOPICS), pick), self.some_content(pick)
        if change == "remove":
            details = {"audience": "FEEDS", "feeds": [topic]}
        else:
            audience = "PUBLIC" if private else "FOLLOWERS"
            details = {"audience": audience, "content": content._replace(mentions=(reader,))}
        root = await do.post(author, **details)
        reply = await do.post(self.another(reader, pick // 2), root) or await do.post(author, root)
        if not reply:
            # A moderator has hidden the author, even from themself.
            return
        if private:
            await do.set_private(author)
        await do.get_post(reader, reply)
        match change:
            case "unmention":
                await do.edit(root, content._replace(mentions=()))
            case "remove":
                await do.remove_post(author, topic, root)
            case "delete":
                await do.delete(root)
        do.change_server()
        await do.get_post(reader, reply)

    @step(reader=readers, pick=picks, in_a_collection=st.booleans())
    async def overtake_the_fill_of_a_feed(self, reader, pick, in_a_collection):
        do = self.do
        feed_id = await self.some_feed("COLLECTION", pick) if in_a_collection else "#news"
        stall = await self.driver.stall_fill(do.server, "entries", feed_id)
        if in_a_collection:
            await do.add_post(self._actor(feed_id), feed_id, await do.post(reader))
        else:
            await do.post(reader, feeds=[feed_id])
        if stall:
            await do.end_stall(stall)
        await self._read(self._actor(feed_id), feed_id)

    async def _create(self, kind, chance, private=None):
        owner = chance.choice([*READERS, *self.living()])
        private = chance.random() < 0.4 if private is None else private
        policy = chance.choice(_POLICIES) if kind == "GROUP" else "MEMBERS"
        feed_id = await self.do.create_feed(owner, kind, private, policy)
        if kind == "GROUP":
            await self._gain_followers(feed_id, chance)
        elif private:
            await self.do.follow(chance.choice(READERS), feed_id, approved=True)
        for _ in range(chance.randint(3, 6)):
            if kind == "LIST":
                await self.do.add_author(owner, feed_id, chance.choice(USERS))
            elif kind == "COLLECTION":
                await self.do.add_post(owner, feed_id, chance.choice(self.world.committed_posts()))

    async def _gain_followers(self, feed_id, chance):
        density = chance.choice([0.1, 0.6])
        for user in self.living():
            if chance.random() < (0.7 if user in READERS else density):
                await self.do.follow(user, feed_id, approved=True)

    async def some_feed(self, kind, pick):
        """Makes one if there is none."""
        if not self._owned(kind):
            await self._create(kind, random.Random(pick))
        return one_of(self._owned(kind), pick)

    def _owned(self, kind):
        return [it for it in self.world.live_feeds(kind) if it not in TOPICS]

    def _actor(self, feed_id, by_another=False):
        owner = self.world.feeds[feed_id].owner or READERS[0]
        return self.another(owner, 0) if by_another else owner

    async def _read(self, viewer, feed_id):
        await self.do.open(self.do.scroll(view_of(self.world, viewer, feed_id)))
