"""Steps that read named feeds, and that read with a filter, an order or a saved position."""

import random
from itertools import product

from hypothesis import strategies as st

from tests.model.actions.base import READERS
from tests.model.content import FILTERS
from tests.model.model import TOPICS
from tests.model.steps.base import filters, one_of, picks, readers, seldom, sizes, step, viewers
from tests.model.steps.feeds import KINDS, FeedSteps
from tests.model.views import Home, view_of

_PLACES = [*KINDS, "topic", "public", "home"]
_ORDERS = ["POPULAR", "RANKED"]

places = st.sampled_from(_PLACES)


def _some_places(pick):
    return random.Random(pick).sample(_PLACES, 3)


class FeedReadSteps(FeedSteps):
    @step(viewer=viewers, pick=picks, chosen=filters, size=sizes, to_the_end=seldom)
    async def begin_to_read_some_feeds(self, viewer, pick, chosen, size, to_the_end):
        for place in _some_places(pick):
            scroll = self.do.scroll(await self._some_view(viewer, place, pick, chosen))
            if await self.do.open(scroll, size):
                self.do.keep(scroll)
                if to_the_end:
                    await self.do.finish(scroll)

    @step(reader=readers, pick=picks, chosen=filters, settled=seldom)
    async def read_some_feeds_in_other_orders(self, reader, pick, chosen, settled):
        views = [await self._some_view(reader, it, pick, chosen) for it in _some_places(pick)]
        if settled:
            await self.do.settle()
        for view, order in product(views, _ORDERS):
            await self.do.finish(scroll := self.do.scroll(view, order))
            if scroll.ended:
                self.do.keep(scroll)

    @step(viewer=viewers, place=places, pick=picks, chosen=filters, size=sizes)
    async def begin_a_popular_scroll(self, viewer, place, pick, chosen, size):
        view = await self._some_view(viewer, place, pick, chosen)
        await self.do.open(self.do.scroll(view, "POPULAR"), size)

    @step(size=sizes, order=st.sampled_from([None, None, *_ORDERS]))
    async def refresh_the_feeds_being_read(self, size, order):
        for name in self.do.kept_views() or READERS:
            if order and self.do.latest[name].reader:
                await self.do.refresh_in_order(name, order)
            else:
                await self.do.refresh(name, size)

    @step(reader=readers, place=places, pick=picks, hold_commit=st.booleans())
    async def refresh_a_feed_while_a_post_is_late(self, reader, place, pick, hold_commit):
        do, view = self.do, await self._some_view(reader, place, pick)
        if view not in do.latest:
            if not await do.page(scroll := do.scroll(view)):
                return
            do.keep(scroll)
        others = [it for it in self.living() if it != reader]
        listed = [it for it in others if (view.feed_id, it) in self.world.follows]
        author = one_of(listed or others, pick)
        feeds = [view.feed_id if place in ("GROUP", "topic") else one_of(list(TOPICS), pick)]
        hold_commit = hold_commit and not do.held_post and do.may_post_to(author, feeds[0])
        # The first post in a topic creates it, and any other would wait for that commit.
        hold_commit = hold_commit and any(feeds[0] in it.sources for it in self.world.live_posts())
        if place == "COLLECTION":
            owner = self.world.feeds[view.feed_id].owner
            await do.add_post(owner, view.feed_id, await do.post(reader))
        await do.refresh_while_a_post_is_late(view, author, hold_commit, feeds=feeds)

    @step(reader=readers, chosen=st.sampled_from(FILTERS))
    async def refresh_with_a_new_filter(self, reader, chosen):
        await self.do.refresh_with_a_filter(reader, chosen)

    @step(reader=readers, pick=picks, chosen=filters, size=sizes, refresh=st.booleans())
    async def open_home_at_a_saved_position(self, reader, pick, chosen, size, refresh):
        start = one_of(self.world.committed_posts()[::-1], pick)
        view = view_of(self.world, reader, None, chosen)
        if await self.do.open(scroll := self.do.scroll(view, start=start), size):
            self.do.keep(scroll)
            if refresh:
                await self.do.refresh_to_the_end(view)

    @step(pick=picks)
    async def settle_and_read_a_whole_feed(self, pick):
        name = one_of(self.do.kept_views() or READERS, pick)
        if isinstance(name, Home) and pick % 2:
            await self.do.count_and_refresh(name)
        else:
            await self.do.audit([name])

    async def _some_view(self, viewer, place, pick, chosen=None):
        match place:
            case "home":
                viewer, feed_id = viewer if viewer in READERS else READERS[0], None
            case "public":
                feed_id = ""
            case "topic":
                feed_id = one_of(list(TOPICS), pick)
            case _:
                feed_id = await self.some_feed(place, pick)
        return view_of(self.world, viewer, feed_id, chosen)
