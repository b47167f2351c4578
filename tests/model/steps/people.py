"""Steps that change accounts, follows, blocks and mutes."""

from hypothesis import strategies as st

from tests.model.actions.base import READERS, USERS
from tests.model.content import KEYWORDS
from tests.model.steps.base import IDLE, Steps, one_of, picks, readers, seldom, step, users, viewers

# With more, the readers would soon have nothing to read.
_MAX_HIDES = 4
_MAX_DELETED = 2


class PeopleSteps(Steps):
    @step(user=readers | users, some_picks=st.lists(picks, min_size=1, max_size=2), approved=seldom)
    async def follow(self, user, some_picks, approved):
        others = [other for other in USERS if other != user]
        for pick in some_picks:
            strangers = [other for other in others if (user, other) not in self.world.follows]
            await self.do.follow(user, one_of(strangers or others, pick), approved)

    @step(reader=readers, pick=picks, by_the_other=seldom)
    async def unfollow_or_be_removed(self, reader, pick, by_the_other):
        author = self.someone_followed(reader, pick)
        if by_the_other:
            await self.do.remove_follower(author, reader)
        else:
            await self.do.unfollow(reader, author)

    @step(reader=readers, pick=picks, approve_at_once=st.booleans())
    async def ask_to_follow_a_private_account(self, reader, pick, approve_at_once):
        others = [user for user in self.living() if user != reader]
        author = one_of([it for it in others if self.world.account(it).private] or others, pick)
        await self.do.set_private(author)
        await self.do.unfollow(reader, author)
        await self.do.follow(reader, author)
        if approve_at_once:
            await self.do.approve(author, reader)

    @step(pick=picks, reject=seldom)
    async def answer_a_request(self, pick, reject):
        asker, user = one_of(sorted(self.world.requests) or [READERS], pick)
        await (self.do.reject if reject else self.do.approve)(user, asker)
        if user in self.world.feeds:
            await self.do.check_feed_info(asker, user)
        else:
            await self.do.check_relationship(asker, user)

    @step(
        reader=readers,
        pick=picks,
        changes=st.sampled_from(
            [{"close_friend": True}, {"affinity": -1e3}, {"affinity": 1e3}, {"close_friend": False}]
        ),
    )
    async def rank_a_follow_and_read(self, reader, pick, changes):
        # A rank matters only for an account or a group that has an outbox.
        pulled = {source for post in self.world.live_posts() for source in post.pulled}
        followed = [it for who, it in self.world.follows if who == reader and it in pulled]
        target = one_of(followed or [self.someone_followed(reader, pick)], pick)
        await self.do.rank(reader, target, **changes)
        await self.do.begin_scroll(reader, keep_its_token=False)

    @step(reader=readers, pick=picks, by_the_other=st.booleans())
    async def block(self, reader, pick, by_the_other):
        if len(self.world.blocks) >= _MAX_HIDES:
            return await self._unblock(pick)
        other = self.another(reader, pick)
        await self.do.block(*((other, reader) if by_the_other else (reader, other)))
        return await self.do.check_relationship(reader, other)

    @step(pick=picks)
    async def block_back_and_read(self, pick):
        if not 0 < len(self.world.blocks) <= _MAX_HIDES:
            return IDLE
        blocker, blocked = one_of(sorted(self.world.blocks), pick)
        await self.do.block(blocked, blocker)
        return await self.do.begin_scroll(blocker, keep_its_token=False)

    @step(pick=picks)
    async def unblock_and_follow(self, pick):
        return await self._unblock(pick) if self.world.blocks else IDLE

    @step(reader=readers, pick=picks, timed=seldom, a_group=seldom)
    async def mute(self, reader, pick, timed, a_group):
        if len(mutes := self._liftable_mutes()) >= _MAX_HIDES:
            await self.do.unmute(*one_of(mutes, pick))
        groups = self.world.live_feeds("GROUP")
        target = one_of(groups, pick) if a_group else self.another(reader, pick)
        await self.do.mute(reader, target, timed)

    @step(reader=readers, keyword=st.sampled_from(KEYWORDS), timed=seldom)
    async def mute_or_unmute_a_keyword(self, reader, keyword, timed):
        if keyword in self.world.keywords.get(reader, ()):
            await self.do.unmute_keyword(reader, keyword)
        else:
            await self.do.mute_keyword(reader, keyword, timed)
        await self.do.begin_scroll(reader, keep_its_token=False)

    @step(reader=readers, pick=picks)
    async def hide_or_show_reposts(self, reader, pick):
        repost = self.some_post(pick, lambda it: it.is_repost and it.author != reader)
        author = self.another(reader, pick) if repost.author == reader else repost.author
        follow = self.world.follows.get((reader, author))
        await self.do.hide_reposts(reader, author, not (follow and follow.hide_reposts))
        await self.do.begin_scroll(reader, keep_its_token=False)

    @step(pick=picks, rebuild_first=st.booleans())
    async def unmute(self, pick, rebuild_first):
        """A timeline that is built during a mute lacks the account's posts."""
        if not self.world.mutes:
            return IDLE
        reader, author = one_of(sorted(self.world.mutes), pick)
        if rebuild_first:
            await self.driver.drop_timeline(reader)
            await self.do.begin_scroll(reader, keep_its_token=False)
        return await self.do.unmute(reader, author)

    @step(user=users, viewer=readers | st.just(""))
    async def go_private_or_public(self, user, viewer):
        await self.do.set_private(user, not self.world.account(user).private)
        await self.do.open(self.do.profile(viewer, user))

    @step(user=users, pick=picks, viewer=viewers)
    async def set_a_payload_and_get_users(self, user, pick, viewer):
        await self.do.set_payload(user, one_of([b"\xff\0", b"a name", b""], pick))
        self.do.change_server()
        await self.do.get_users(viewer, [user, *USERS])

    @step(pick=picks, mid_post=seldom)
    async def delete_a_user(self, pick, mid_post):
        deleted = [user for user in USERS if self.world.is_deleted(user)]
        user = one_of(deleted if len(deleted) == _MAX_DELETED else USERS[len(READERS) :], pick)
        if mid_post and not (self.do.held_post or user in deleted):
            await self.do.hold_commit(user)
        await self.do.delete_user(user)
        if mid_post:
            await self.do.run_jobs()
        await self.do.open(self.do.profile(one_of(READERS, pick), user))

    def _liftable_mutes(self):
        gone = [it for it in self.world.feeds if self.world.is_deleted(it)]
        return sorted(pair for pair in self.world.mutes if pair[1] not in gone)

    async def _unblock(self, pick):
        pair = one_of(sorted(self.world.blocks), pick)
        await self.do.unblock(*pair)
        await self.do.follow(*sorted(pair), approved=True)
