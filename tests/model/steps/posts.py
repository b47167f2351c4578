"""Steps that write posts and reactions."""

from hypothesis import strategies as st

from tests.model.steps.base import IDLE, Steps, one_of, picks, readers, seeds, seldom, step, users

groups = st.lists(users, min_size=1, max_size=4)


class PostSteps(Steps):
    @step(author=users)
    async def post(self, author):
        await self.do.post(author)

    @step(authors=st.lists(users, min_size=2, max_size=4), fan_out=st.booleans())
    async def post_in_a_burst(self, authors, fan_out):
        for author in authors:
            await self.do.post(author)
        if fan_out:
            await self.do.run_jobs()

    @step(authors=groups, seed=seeds, fan_out=st.booleans())
    async def post_to_groups_and_audiences(self, authors, seed, fan_out):
        for at, author in enumerate(authors):
            await self.do.post(author, **self.some_details(author, seed + at))
        if fan_out:
            await self.do.run_jobs()
            await self.do.pass_time()

    @step(authors=groups, pick=picks, seed=seeds)
    async def respond_in_groups_and_audiences(self, authors, pick, seed):
        link = self.some_post(pick, lambda it: it.feeds or it.audience != "PUBLIC")
        repost = {"original": link, "is_repost": True}
        for at, author in enumerate(authors):
            links = one_of([{"parent": link}, {"original": link}, repost], seed + at)
            details = self.some_details(author, seed + at, is_repost=links is repost)
            await self.do.post(author, **links, **details)

    @step(authors=groups, pick=picks)
    async def reply(self, authors, pick):
        parent = self.some_post(pick)
        for author in authors:
            await self.do.post(author, parent)

    @step(authors=groups, pick=picks, fan_out=st.booleans())
    async def repost(self, authors, pick, fan_out):
        original = self.some_post(pick)
        for author in authors:
            await self.do.repost(author, original)
        if fan_out:
            await self.do.run_jobs()
            await self.do.pass_time()

    @step(author=users, pick=picks, in_a_reply=seldom)
    async def quote(self, author, pick, in_a_reply):
        parent = self.some_post(pick + 3) if in_a_reply else None
        await self.do.post(author, parent, self.some_post(pick))

    @step(pick=picks, by_its_own_id=st.booleans(), ask_again_first=seldom)
    async def undo_a_repost(self, pick, by_its_own_id, ask_again_first):
        post = self.some_post(pick, lambda it: it.is_repost)
        if ask_again_first and post.is_repost and not post.deleted:
            await self.do.ask_again_for(post)
        await self.do.undo_repost(post.author, post if by_its_own_id else post.subject)

    @step(pick=picks, seed=st.none() | seeds)
    async def edit(self, pick, seed):
        await self.do.edit(self.some_post(pick), None if seed is None else self.some_content(seed))

    @step(pick=picks, by_a_moderator=seldom)
    async def delete_or_take_down(self, pick, by_a_moderator):
        await (self.do.take_down if by_a_moderator else self.do.delete)(self.some_post(pick))

    @step(
        user=readers | users,
        some_picks=st.lists(picks, min_size=1, max_size=3),
        kind=st.sampled_from(["like", "wow"]),
    )
    async def react(self, user, some_picks, kind):
        for pick in some_picks:
            await self.do.react(user, self.some_post(pick), kind)

    @step(pick=picks)
    async def unreact(self, pick):
        if not (reactions := list(self.world.reactions)):
            return IDLE
        return await self.do.unreact(*one_of(reactions[::-1], pick))

    @step(pick=picks)
    async def retry_an_old_write(self, pick):
        await self.do.retry(*one_of(self.do.writes[::-1], pick))

    @step(threshold=st.sampled_from([4, 1, 3, 5, 100]))
    async def change_the_threshold(self, threshold):
        await self.do.set_threshold(threshold)

    @step(pick=picks)
    async def hold_or_release_a_commit(self, pick):
        if self.do.held_post:
            await self.do.release_commit()
        else:
            await self.do.hold_commit(one_of(self.living(), pick))
