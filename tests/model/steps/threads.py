"""Steps that grow threads, hide their replies, and read them while they change."""

import random

from hypothesis import strategies as st

from tests.model.actions.base import READERS
from tests.model.steps.base import Steps, one_of, picks, readers, seeds, seldom, step, viewers

sizes = st.sampled_from([2, 1, 3, 5])


class ThreadSteps(Steps):
    @step(author=readers, seed=seeds, viewer=viewers, size=sizes, anew=seldom)
    async def grow_a_thread_and_read_it(self, author, seed, viewer, size, anew):
        chance = random.Random(seed)
        root = await self.do.post(author) if anew else self._some_root(seed)
        for _ in range(chance.randint(2, 5)):
            await self._reply_in(root, chance)
        await self.do.open(self.do.thread(viewer, root), size)

    @step(viewer=viewers, pick=picks, size=sizes, from_the_top=st.booleans(), to_the_end=seldom)
    async def read_a_thread(self, viewer, pick, size, from_the_top, to_the_end):
        named = self.some_post(pick, lambda it: it.subject.parent)
        scroll = self.do.thread(viewer, named.root if from_the_top else named, pick % 2 == 0)
        if await self.do.open(scroll, size) and to_the_end:
            await self.do.finish(scroll)

    @step(viewer=viewers, seed=seeds, size=sizes)
    async def change_a_thread_between_its_pages(self, viewer, seed, size):
        do, chance, root = self.do, random.Random(seed), self._some_root(seed)
        await self._change(root, chance)
        await do.page(do.thread(viewer, self._posts_in(root)[-1]), size)
        focus = chance.choice([root, root, *self._posts_in(root)[:2]])
        scroll = do.thread(viewer, focus, show_hidden=chance.random() < 0.3)
        for _ in range(3):
            if not await do.page(scroll, size) or scroll.ended:
                return
            await self._change(root, chance)
            do.change_server()
        await do.finish(scroll)

    @step(
        pick=picks, reader=readers, by_another=seldom, show_hidden=st.booleans(), undo=st.booleans()
    )
    async def hide_or_show_a_reply(self, pick, reader, by_another, show_hidden, undo):
        do = self.do
        post = self.some_post(pick, lambda it: it.parent).subject
        user = reader if by_another else post.root.author
        await do.check_badge(reader)
        await do.hide_reply(user, post, not post.is_hidden_reply)
        do.change_server()
        await do.check_badge(reader)
        await do.open(do.replies(reader, post.parent or post))
        await do.open(do.thread(user, post.parent or post, show_hidden), size=5)
        if undo:
            await do.hide_reply(user, post, not post.is_hidden_reply)
            await do.open(do.thread(reader, post.parent or post), size=5)

    @step(pick=picks)
    async def overtake_the_fill_of_a_thread(self, pick):
        do, root = self.do, self._some_root(pick)
        stall = await self.driver.stall_fill(do.server, "thread", root.post_id)
        await self._reply_in(root, random.Random(pick))
        if stall:
            await do.end_stall(stall)
        await do.finish(do.thread(one_of(READERS, pick), root))

    def _some_root(self, pick):
        """Mostly that of a thread which has replies already, so that some grow large."""
        return self.some_post(pick, lambda it: it.parent).subject.root

    def _posts_in(self, root):
        return [post for post in self.world.committed_posts() if post.root is root]

    async def _reply_in(self, root, chance):
        posts = [it for it in self._posts_in(root) if not it.is_gone] or [root]
        author = chance.choice(self.living())
        details = self.some_details(author, chance.random()) if chance.random() < 0.2 else {}
        await self.do.post(author, chance.choice([posts[-1], chance.choice(posts)]), **details)

    async def _change(self, root, chance):
        """Mostly to a reply that has replies, which then needs a placeholder."""
        do, replies = self.do, self._posts_in(root)[1:]
        parents = [it.parent for it in replies if it.parent is not root]
        post = chance.choice([*replies, *parents, *parents] or [root])
        match chance.choice(["reply", "reply", "delete", "hide", "moderate"]):
            case "reply":
                await self._reply_in(root, chance)
            case "delete":
                await do.take_down(post)
            case "hide":
                await do.hide_reply(root.author, post, not post.is_hidden_reply)
            case "moderate":
                await do.moderate_post(post, **self.some_decision(post.moderation, chance))
