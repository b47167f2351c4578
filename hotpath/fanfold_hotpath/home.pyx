"""A feed that can be refreshed, newest first. A home feed's sources are the reader's timeline, and
the outboxes of the celebrities and large groups that they follow. feeds.pyx finds any other feed's.

    open the tokens ──▶ gather the sources ──▶ fill the page ──▶ move the cursors ──▶ splice

A first page reads at most 30 outboxes. The sources that it leaves out, or cannot read, are called
*late*. They catch up from the second page on: see PageCursor.
"""

from fanfold_hotpath.buffer cimport Buffer
from fanfold_hotpath.hydrate cimport Hydrator, Item
from fanfold_hotpath.membership cimport InHome
from fanfold_hotpath.spans cimport TOP
from fanfold_hotpath.splice cimport put_bytes, put_items, put_number, put_numbers, put_users
from fanfold_hotpath.wire cimport (
    HOME_DEFERRED_OUTBOXES, HOME_DEGRADED, HOME_MAY_REPEAT, HOME_NOT_MODIFIED, HOME_REFRESH_TOKEN,
    ITEMS, NEXT_PAGE_TOKEN, OUTBOX_UNAVAILABLE, RANKING_EXPIRED, TIMELINE_UNAVAILABLE,
)

from os import urandom

from fanfold_hotpath import need
from fanfold_hotpath.feeds import open_feed
from fanfold_hotpath.includes import add_includes
from fanfold_hotpath.need import NotFound, Unreadable
from fanfold_hotpath.tokens import ForgedToken


cdef class HomeRead(Read):
    def __init__(self, str user_id, Py_ssize_t size, str page_token, str refresh_token):
        self.user_id, self.size = user_id, size
        self.page_token, self.refresh_token = page_token, refresh_token

    def build(self):
        self.cursor = PageCursor.__new__(PageCursor)
        self.open(self.cursor, "scroll")
        if self.start_post_id and not self.page_token:
            yield from self.start_at_post()
        yield from self.gather(self.size)
        self.page = self.new_page(Page)
        yield from (self.fill_later_page() if self.page_token else self.fill_first_page())
        self.lap("fill")
        yield from self.page.finish(self.newest_reactions)
        yield from add_includes(self, self.page)
        self.reply = self.splice(self.cursor, "scroll", self.cursor.late_below > self.since, 0)
        if self.ads is not None:
            yield from self.add_ads()

    cdef int open(self, Cursor cursor, str purpose) except -1:
        """Decodes the request's tokens into `seen` and `cursor`.

        `cursor` is `self.cursor` itself or, in a ranked feed, the RankedCursor that contains it.
        """
        cluster = self.builder.cluster
        self.seen = RefreshCursor.__new__(RefreshCursor)
        self.scope = () if self.feed_id is None else ("feed", self.feed_id)
        if self.filter is not None:
            self.scope += ("filter", self.filter.name)
        if self.refresh_token:
            self.open_refresh_token()
            self.seen.rewind_to(cluster.trusted(self.seen.watermark))
        if self.page_token:
            context = (purpose, self.user_id, self.refresh_token) + self.scope
            decode(self, cursor, "page_token", self.page_token, context)
        else:
            # Note the watermark before reading any source, so each has every post below it.
            self.cursor.watermark = cluster.watermark
            self.cursor.pull_set_size = len(cluster.pull_set)
            self.cursor.refresh = self.seen.copy()
        if self.refresh_token:
            is_behind = cluster.watermark < self.cursor.watermark
            self.since = cluster.late_posts.lowest(self.seen.watermark, is_behind)

    cdef int open_refresh_token(self) except -1:
        context = "mark", self.user_id, *self.scope
        try:
            decode(self, self.seen, "refresh_token", self.refresh_token, context)
        except ForgedToken:
            if self.filter is None:
                raise
            # A read with no filter passed over no post, so its token serves for any filter.
            context = context[: len(context) - 2]
            decode(self, self.seen, "refresh_token", self.refresh_token, context)

    def start_at_post(self):
        """Begins the scroll at a saved position, and leaves what is above it to a refresh."""
        position = yield from self.needs.fetch(need.POSITION, self.start_post_id)
        if not position:
            raise NotFound("start_post_id")
        self.cursor.below = self.cursor.late_below = position + 1
        self.cursor.watermark = min(self.cursor.watermark, self.cursor.below)

    def gather(self, Py_ssize_t wanted, bint is_limited=True, bint may_defer=True):
        """Reads the viewer and the sources. `wanted` is how many entries the page will take.

        Unless `may_defer` is cleared, a first page goes without a source that is not at hand.
        """
        cdef bint is_first = not self.page_token
        if self.cursor.pull_set_size > len(self.builder.cluster.pull_set):
            yield from self.needs.fetch(need.PULL_SET, self.cursor.pull_set_size)
        is_limited &= self.feed_id is None and not self.has_shrunk
        if is_first and self.refresh_token and is_limited:
            refusal = yield from self.needs.fetch(need.REFRESH_LIMIT, self)
            if refusal:
                raise refusal

        may_defer &= is_first
        depth = 0
        if may_defer and self.filter is None and self.cursor.below == TOP:
            # A few spare entries usually cover those that are dropped.
            depth = wanted + wanted // 4 + 1 + len(self.seen.delivered)
        if self.feed_id is None:
            key = self.user_id, depth
            self.needs.ask(need.VIEWER, self.user_id)
            self.needs.ask(need.TIMELINE, key)
            self.needs.ask(need.NEWEST_REACTIONS, self.user_id)
            yield
            self.viewer = Viewer.__new__(Viewer, self.needs.require(need.VIEWER, self.user_id))
            self.newest_reactions = self.needs.require(need.NEWEST_REACTIONS, self.user_id)
            self.membership = InHome.__new__(InHome, self.viewer)
            self.timeline = self.needs.require(need.TIMELINE, key)
        else:
            opened = yield from open_feed(self, self.user_id, self.feed_id, depth)
            self.viewer, self.newest_reactions, self.membership, self.timeline = opened
        if self.timeline.is_being_rebuilt and may_defer:
            key = self.timeline.name, depth
            self.timeline = yield from self.needs.fetch(need.REBUILT_TIMELINE, key)
            if self.timeline.is_being_rebuilt:
                self.timeline = None
                self.degraded.append(TIMELINE_UNAVAILABLE)

        self.outboxes, self.late_celebrities = [], []
        cdef Viewer follower = self.membership.follower
        if follower is not None:
            follower.asks_filter = self.since != 0
            if follower.record.celebrities:
                yield from self.gather_outboxes(follower.record.celebrities, may_defer)
        if self.cursor.named is None and (self.late_celebrities or self.timeline is None):
            self.cursor.named = [(<Source>outbox).name for outbox in self.outboxes]
            self.cursor.nonce = urandom(8)
        if self.stopwatch is not None:
            self.stopwatch.gathered(len(self.outboxes))

    def gather_outboxes(self, list celebrities, bint may_defer):
        cdef list named, late = []
        if self.cursor.named is None:
            named = celebrities[: self.builder.max_outboxes]
            late = celebrities[self.builder.max_outboxes :]
        else:
            chosen = set(self.cursor.named)
            named = [author for author in celebrities if author in chosen]
            late = [author for author in celebrities if author not in chosen]
        self.needs.ask_all(need.OUTBOX, named)
        yield
        for author in named:
            outbox = self.needs.get(need.OUTBOX, author)
            if outbox is not None:
                self.outboxes.append(outbox)
            elif not may_defer:
                raise Unreadable(need.OUTBOX)
            else:
                late.append(author)
        if len(self.outboxes) < len(named):
            self.degraded.append(OUTBOX_UNAVAILABLE)
        self.late_celebrities = late

    cdef Page new_page(self, kind):
        cdef Hydrator hydrator = Hydrator.__new__(
            Hydrator, self.builder, self.needs, self.viewer, self.membership.surface
        )
        hydrator.membership, hydrator.filter = self.membership, self.filter
        if self.refresh_token:
            hydrator.seen = self.seen
        cdef Page page = kind(hydrator, self.size)
        page.leave_out(self.seen.delivered, self.cursor.refresh.reposted)
        return page

    cdef Sources first_sources(self):
        timeline = [] if self.timeline is None else [self.timeline]
        return Sources.__new__(Sources, self.needs, self.outboxes + timeline)

    def fill_first_page(self):
        cdef Sources sources = self.first_sources()
        cdef uint64_t start = self.cursor.below
        reached = yield from self.page.fill(sources, start, self.since)
        if self.cursor.named is None:
            self.cursor.below = self.cursor.late_below = reached
        else:
            # Only what is newer than the last item shown will be out of order.
            items = self.page.items
            self.cursor.below = (<Item>items[len(items) - 1]).entry.position if items else start
            self.cursor.timeline_is_late = self.timeline is None
            self.note_given(items)
        if self.page.dead and not self.since and start == TOP:
            yield from sources.renew_exhausted()

    cdef int note_given(self, list items) except -1:
        """A post that is in a group, or ever was, has several sources, so a late one could bring it
        again. Every such post has an audience in its header.
        """
        cdef Item item
        if self.cursor.named is not None:
            self.cursor.given = [
                item.entry.position for item in items if item.post.header.audience.size
            ]

    def fill_later_page(self):
        cdef PageCursor cursor = self.cursor
        cdef Py_ssize_t first = len(self.page.items)
        cdef list overflow = []
        cdef Item item
        if self.late_celebrities:
            key = self.user_id, cursor.nonce, tuple(sorted(self.late_celebrities)), self.since
            overflow.append((yield from self.needs.fetch(need.OVERFLOW, key)))
        if cursor.late_below > cursor.below:
            self.page.leave_out(cursor.given or [], [])
            late = Sources(self.needs, overflow + [self.timeline] * cursor.timeline_is_late)
            cursor.late_below = yield from self.page.fill(late, cursor.late_below, cursor.below)
            for item in self.page.items[first:]:
                item.is_catching_up = True
        if cursor.late_below == cursor.below:
            cursor.given = None
            every = Sources(self.needs, overflow + self.outboxes + [self.timeline])
            cursor.below = yield from self.page.fill(every, cursor.below, self.since)
            cursor.late_below = cursor.below

    cdef bytes splice(self, Cursor cursor, str purpose, bint has_more, int trouble):
        """Adds the page's posts to the refresh cursor, and returns a GetHomeFeedResponse.

        `trouble` is a DegradedReason of the page's order, or 0.
        """
        cdef Page page = self.page
        cdef RefreshCursor refresh = self.cursor.refresh
        cdef bint is_first = not self.page_token
        cdef bint lacks_posts = page.failure is not None or bool(self.degraded)
        # Keep the old watermark while posts are missing, so that a refresh still gives them.
        if not lacks_posts and (is_first or self.cursor.late_below == self.cursor.below):
            refresh.advance_to(self.cursor.watermark)
        cdef Item item
        cdef uint64_t arrival
        cdef list fresh = []
        for item in page.items:
            arrival = max(item.entry.position, item.arrival())
            if arrival >= refresh.watermark:
                fresh.append(arrival)
        refresh.add(fresh, self.builder.refresh_memory)
        refresh.reposted = list(page.reposts)[-self.builder.repost_memory :]

        cdef bint is_unchanged = page.ran_out and not (page.items or lacks_posts)
        cdef bint not_modified = is_unchanged and is_first and bool(self.refresh_token)
        self.degraded += page.degraded()
        if trouble and not not_modified:
            self.degraded.append(trouble)

        cdef Buffer out = Buffer.__new__(Buffer)
        put_items(out, ITEMS, page.items)
        if has_more:
            context = (purpose, self.user_id, self.refresh_token) + self.scope
            token = self.builder.signer.token_of(cursor.encode(), context)
            put_bytes(out, NEXT_PAGE_TOKEN, token)
        token = self.builder.signer.token_of(refresh.encode(), ("mark", self.user_id) + self.scope)
        put_bytes(out, HOME_REFRESH_TOKEN, token)
        put_number(out, HOME_NOT_MODIFIED, not_modified)
        put_number(out, HOME_MAY_REPEAT, self.seen.forgotten > 0 or trouble == RANKING_EXPIRED)
        put_numbers(out, HOME_DEGRADED, self.degraded)
        put_number(out, HOME_DEFERRED_OUTBOXES, len(self.late_celebrities) if is_first else 0)
        put_users(out, page.users)
        self.require_fit(out.size, len(page.items))
        self.lap("reply")
        return out.finish()

    cdef int free_state(self) except -1:
        self.page = self.viewer = self.timeline = self.outboxes = self.cursor = self.seen = None
        self.membership = None
        Read.free_state(self)

    def add_ads(self):
        """The page's tokens are signed by now, so no ad can move one."""
        self.reply = yield from self.needs.fetch(need.ADS, (self.ads, self.reply))


cdef class NewPostsRead(HomeRead):
    """Counts the items that a refresh's first page would have, without building a reply."""

    def build(self):
        self.cursor = PageCursor()
        self.open(self.cursor, "scroll")
        yield from self.gather(self.size, is_limited=False)
        self.page = self.new_page(Page)
        self.page.hydrator.consulted = consulted = set()
        yield from self.fill_first_page()
        self.reply = len(self.page.items), self.page.ran_out, len(self.late_celebrities), consulted
        self.degraded += self.page.degraded()


cdef int decode(Read read, Cursor cursor, str field, str token, tuple context) except -1:
    try:
        cursor.decode(read.builder.signer.payload_of(field, token, context))
    except ValueError:
        raise ForgedToken(field) from None
