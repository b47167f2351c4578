"""Reading. The model judges every reply."""

from dataclasses import replace

from grpc import StatusCode

from fanfold.v1.feed_pb2 import (
    DEGRADED_REASON_INCLUDES_UNAVAILABLE,
    DEGRADED_REASON_RANKING_EXPIRED,
)
from tests.model.actions.base import PAGE_SIZE, USERS
from tests.model.actions.jobs import JobActions
from tests.model.driver import outcome_of
from tests.model.feed_scrolls import FeedScroll, Refresh
from tests.model.items import check_item
from tests.model.model import MAX_OUTBOXES
from tests.model.ranked_scrolls import RankedRefresh, RankedScroll
from tests.model.scrolls import ProfileScroll, RepliesScroll
from tests.model.sight import sights
from tests.model.thread_scrolls import ThreadScroll
from tests.model.users import check_user
from tests.model.views import View, view_of

_MAX_OPEN_SCROLLS = 4
_MAX_KEPT_VIEWS = 4
_LARGEST_PAGE = 100
_MOST_COUNTED = 99


def _is_not_found(result):
    if result.HasField("error"):
        assert result.error.code == StatusCode.NOT_FOUND.value[0], f"G7: a result is {result}"
        assert len(result.ListFields()) == 1, f"G4: an error came with more: {result}"
    return result.HasField("error")


class ReadActions(JobActions):
    """A `name` is a key of `latest`."""

    def home(self, reader):
        return self.scroll(view_of(self.world, reader))

    def scroll(self, view, order=None, start=None):
        if order:
            return RankedScroll(view, self.reached, order=order)
        return FeedScroll(view, self.reached, start=start)

    def profile(self, viewer, author, chosen=None):
        return ProfileScroll(self.world, viewer, author, self.reached, chosen)

    def replies(self, viewer, post):
        return RepliesScroll(self.world, viewer, post, self.reached)

    def thread(self, viewer, post, show_hidden=False):
        return ThreadScroll(self.world, viewer, post, self.reached, show_hidden)

    async def get_post(self, viewer, post):
        includes = self.next_includes(viewer)
        fields = {"viewer_id": viewer, "post_id": post.post_id, **includes.request()}
        if (reply := await self._read("GetPost", **fields)) == "NOT_FOUND":
            return self._check_result(viewer, post, None)
        self._check_health(reply)
        self._check_result(viewer, post, reply)
        return includes.check(reply, [reply])

    async def get_posts(self, viewer, posts):
        includes, post_ids = self.next_includes(viewer), [post.post_id for post in posts]
        fields = {"viewer_id": viewer, "post_ids": post_ids, **includes.request()}
        self._check_health(reply := await self._read("BatchGetPosts", **fields))
        for post, result in zip(posts, reply.results, strict=True):
            self._check_result(viewer, post, None if _is_not_found(result) else result)
        includes.check(reply, reply.results)

    async def get_users(self, viewer, users):
        may, must = sights(self.world, viewer, self.server)
        reply = await self._read("BatchGetUsers", viewer_id=viewer, user_ids=users)
        assert not isinstance(reply, str), f"G7: BatchGetUsers was {reply}"
        for user, result in zip(users, reply.results, strict=True):
            if _is_not_found(result):
                assert not must.finds(user), f"G2: {viewer} cannot get {user}"
                self.reached["hidden users not found"] += not self.world.is_deleted(user)
            else:
                check_user(result.user, user, viewer, may, self.world, self.reached)

    async def begin_scroll(self, reader, size=PAGE_SIZE, keep_its_token=True):
        scroll = self.home(reader)
        if await self.open(scroll, size) and keep_its_token:
            self.latest[reader] = scroll

    async def open(self, scroll, size=PAGE_SIZE):
        self.open_scrolls = [*self.open_scrolls, scroll][-_MAX_OPEN_SCROLLS:]
        return await self.page(scroll, size)

    def kept_views(self):
        return [name for name in self.latest if isinstance(name, View)]

    def keep(self, scroll):
        """Keeps its refresh token, in place of the oldest."""
        self.latest[scroll.view] = scroll
        for view in self.kept_views()[:-_MAX_KEPT_VIEWS]:
            del self.latest[view]

    async def refresh(self, name, size=PAGE_SIZE):
        """Goes on with the refresh if one is under way, as the guarantee requires."""
        refresh = self.latest[name]
        if refresh.ended or not isinstance(refresh, Refresh):
            refresh = Refresh(refresh)
        if page := await self.page(refresh, size):
            self.latest[name] = refresh
        return page

    async def refresh_to_the_end(self, name):
        await self.refresh(name)
        await self.finish_refresh(name)

    async def finish_refresh(self, name):
        """False if one is still under way, since a page was refused."""
        if not isinstance(refresh := self.latest[name], Refresh):
            return True
        await self.finish(refresh)
        return refresh.ended

    async def refresh_in_order(self, name, order):
        """The token is kept only if the refresh ends, since nothing may be written before that."""
        if await self.finish_refresh(name):
            await self.finish(refresh := RankedRefresh(self.latest[name], order=order))
            if refresh.ended:
                self.latest[name] = refresh

    async def refresh_with_a_filter(self, reader, chosen):
        """A token from a read with no filter works with any."""
        if await self.finish_refresh(reader):
            previous = self.latest[reader]
            await self.finish(refresh := Refresh(previous, replace(previous.view, filter=chosen)))
            if refresh.ended:
                self.keep(refresh)

    async def count_and_refresh(self, name):
        await self.settle()
        await self.finish_refresh(name)
        asked = Refresh(self.latest[name]).request()
        del asked["page_token"]
        reply = await self.server.call("CountNewPosts", **asked)
        await self.driver.quiesce()
        page, news = await self.refresh(name, _LARGEST_PAGE), reply.new_posts
        given = len(page.items)
        assert news.count == min(given, _MOST_COUNTED), f"G3: {news.count} counted, {given} given"
        assert news.deferred_outboxes == page.deferred_outboxes
        assert news.more == (given > _MOST_COUNTED), f"G3: more is {news.more}, with {given} given"
        assert not news.degraded, "G3: a settled count is in doubt"
        self.reached["counts of new posts above 0"] += news.count > 0

    async def audit(self, names):
        await self.settle_for_long()
        for name in names:
            await self.finish(scroll := self.scroll(self.latest[name].view))
            if not scroll.ended:
                continue
            visible = [it for it in self.world.live_posts() if scroll.gives(scroll.must, it)]
            lacking = set(map(scroll.entry, visible)) - scroll.given_entries - scroll.excused
            assert not lacking, f"G2: a settled scroll lacks {lacking}"

            await self.finish_refresh(name)
            await self.refresh_to_the_end(name)
            page = await self.page(quiet := Refresh(self.latest[name]))
            assert not (quiet.given or page.may_repeat), "G3: a settled feed still has news"

    async def finish(self, scroll):
        """Changes server at every page, and stops at a refusal."""
        while not scroll.ended and await self.page(scroll):
            self.change_server()

    async def page(self, scroll, size=PAGE_SIZE):
        """None if the server refused, with good reason."""
        driver = self.driver
        if not self.caches_outboxes:
            driver.expire_outbox_caches()
        driver.outbox_fetches.clear()
        includes = self.next_includes(scroll.reader, scroll.filter)
        fields = scroll.request() | includes.request()
        page = await self._read(scroll.method, page_size=size, **fields)
        if page == "NOT_FOUND" and scroll.may_be_not_found(self.server):
            self.open_scrolls = [it for it in self.open_scrolls if it is not scroll]
            self.reached["feeds not found"] += scroll.method == "GetFeed"
            return None
        if page == "UNAVAILABLE" and driver.slots_are_taken:
            self.reached["pages refused"] += 1
            return None
        assert not isinstance(page, str), f"G7: {scroll.method} was {page} with nothing wrong"
        excused = set(scroll.lasting_reasons)
        if driver.may_lack_a_ranking and scroll.is_popular and scroll.tokens:
            excused.add(DEGRADED_REASON_RANKING_EXPIRED)
        if set(page.degraded) - excused:
            problem = f"G7: {scroll.request()} was degraded by {page.degraded} with nothing wrong"
            assert driver.may_degrade(scroll.reader), problem
            self.reached["degraded pages"] += 1
        # Later pages merge the other outboxes, a batch at a time.
        fetched = (max if scroll.tokens or scroll.is_popular else sum)([0, *driver.outbox_fetches])
        assert fetched <= MAX_OUTBOXES, "G9: too many outboxes were fetched"
        scroll.check(page, size, self.server)
        includes.check(page, scroll.items_of(page))
        self.reached["pages"] += 1
        return page

    def _check_health(self, reply):
        assert not isinstance(reply, str), f"G7: a read by ID was {reply}"
        # A preview may need a query.
        excused = {DEGRADED_REASON_INCLUDES_UNAVAILABLE} if self.driver.slots_are_taken else set()
        assert set(reply.degraded) <= excused, "G7: a post was degraded with nothing wrong"

    def _check_result(self, viewer, post, result):
        """None is NOT_FOUND."""
        may, must = sights(self.world, viewer, self.server)
        if result:
            assert may.by_id(post), f"G4: {viewer} got {post}, which is hidden"
            check_item(result, post, viewer, may, must, self.world, self.reached, named=USERS)
        else:
            assert not must.by_id(post), f"G2: {viewer} cannot get {post}"
            self.reached["hidden posts not found"] += not post.is_gone
            self.reached["expired posts asked for before erasure"] += (
                post.has_expired and not post.deleted
            )

    async def _read(self, method, **fields):
        reply = await outcome_of(self.server.call(method, **fields))
        await self.driver.quiesce()
        return reply
