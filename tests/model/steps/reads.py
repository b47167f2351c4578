"""Steps that read."""

from hypothesis import strategies as st

from tests.model.actions.base import READERS
from tests.model.model import REPOST_MEMORY
from tests.model.steps.base import (
    Steps,
    filters,
    one_of,
    picks,
    readers,
    sizes,
    step,
    users,
    viewers,
)
from tests.model.views import view_of


class ReadSteps(Steps):
    @step(reader=readers, size=sizes, keep_its_token=st.booleans())
    async def begin_a_scroll(self, reader, size, keep_its_token):
        await self.do.begin_scroll(reader, size, keep_its_token)

    @step(reader=readers, size=sizes, settled=st.booleans())
    async def read_a_ranked_feed_to_its_end(self, reader, size, settled):
        if settled:
            await self.do.settle()
        if await self.do.page(
            scroll := self.do.scroll(view_of(self.world, reader), "RANKED"), size
        ):
            await self.do.finish(scroll)

    @step(viewer=viewers, author=users, size=sizes, chosen=filters)
    async def read_a_profile(self, viewer, author, size, chosen):
        await self.do.open(self.do.profile(viewer, author, chosen), size)

    @step(viewer=viewers, pick=picks, size=sizes, to_the_end=st.booleans())
    async def read_replies(self, viewer, pick, size, to_the_end):
        answered = [post.parent for post in self.world.live_posts()]
        scroll = self.do.replies(viewer, self.some_post(pick, lambda it: it.subject in answered))
        if await self.do.open(scroll, size) and to_the_end:
            await self.do.finish(scroll)

    @step(author=readers, repliers=st.lists(users, min_size=2, max_size=4), viewer=viewers)
    async def start_a_thread_and_page_through_it(self, author, repliers, viewer):
        parent = await self.do.post(author)
        for replier in repliers:
            await self.do.post(replier, parent)
        if await self.do.open(scroll := self.do.replies(viewer, parent), size=1):
            await self.do.finish(scroll)

    @step(reader=readers, size=sizes)
    async def repost_a_few_posts_and_read_past_them(self, reader, size):
        """One more than a token remembers."""
        for post in [await self.do.post(reader) for _ in range(REPOST_MEMORY + 1)]:
            await self.do.repost(reader, post)
        if await self.do.open(scroll := self.do.home(reader), size) and not scroll.ended:
            await self.do.page(scroll)

    @step(viewer=viewers, some_picks=st.lists(picks, min_size=1, max_size=4), at_once=st.booleans())
    async def get_posts(self, viewer, some_picks, at_once):
        posts = [one_of(self.world.committed_posts()[::-1], pick) for pick in some_picks]
        if at_once:
            await self.do.get_posts(viewer, [*posts, self.some_post(some_picks[0])])
        else:
            for post in posts:
                await self.do.get_post(viewer, post)

    @step(pick=picks, size=sizes)
    async def page_on(self, pick, size):
        await self.do.page(self._some_scroll(pick), size)

    @step(pick=picks)
    async def page_to_the_end(self, pick):
        await self.do.finish(self._some_scroll(pick))

    @step(reader=readers, size=sizes)
    async def refresh_by_one_page(self, reader, size):
        await self.do.refresh(reader, size)

    @step(reader=readers)
    async def refresh_to_the_end(self, reader):
        await self.do.refresh_to_the_end(reader)

    @step(reader=readers)
    async def settle_and_count_new_posts(self, reader):
        await self.do.count_and_refresh(reader)

    @step(reader=readers)
    async def settle_and_read_everything(self, reader):
        await self.do.audit([reader])

    def _some_scroll(self, pick):
        """A scroll that has a page left, or else a new one."""
        unfinished = [it for it in self.do.open_scrolls if it.tokens and not it.ended]
        self.do.open_scrolls = unfinished or [self.do.home(one_of(READERS, pick))]
        return one_of(self.do.open_scrolls, pick)
