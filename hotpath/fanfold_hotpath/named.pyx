"""What a reader asks for by name: posts by their IDs, a post's replies, or one author's posts."""

from fanfold_hotpath.hydrate cimport Hydrator, Item
from fanfold_hotpath.rules cimport AMONG_REPLIES, BARE, BY_ID, ON_A_PROFILE, UNKNOWN
from fanfold_hotpath.sources cimport Sources
from fanfold_hotpath.spans cimport TOP
from fanfold_hotpath.splice cimport put_bytes, put_fields_of, put_items, put_numbers, put_users
from fanfold_hotpath.wire cimport (
    ITEM_ORIGINAL, ITEM_REACTION, ITEMS, LIST_DEGRADED, NEXT_PAGE_TOKEN, POST_DEGRADED,
    POST_ORIGINAL, POST_REACTION,
)

from fanfold_hotpath import need
from fanfold_hotpath.includes import add_includes
from fanfold_hotpath.need import Unreadable
from fanfold_hotpath.tokens import ForgedToken


cdef class NamedRead(Read):
    """`name` is a post's ID, or an author's. An empty `viewer_id` means a signed-out reader."""

    def __init__(self, str viewer_id, str name, Py_ssize_t size=1, str page_token=""):
        self.viewer_id, self.name, self.size, self.page_token = viewer_id, name, size, page_token

    def gather(self, str kind):
        """Reads the viewer, and returns the value of the need `kind` for `self.name`."""
        self.ask_for_viewer()
        named = yield from self.needs.fetch(kind, self.name)
        self.take_viewer()
        return named

    cdef int ask_for_viewer(self) except -1:
        self.needs.ask(need.VIEWER, self.viewer_id)
        self.needs.ask(need.NEWEST_REACTIONS, self.viewer_id)

    cdef int take_viewer(self) except -1:
        self.viewer = Viewer(self.needs.require(need.VIEWER, self.viewer_id))
        self.viewer.asks_filter = True
        self.newest_reactions = self.needs.require(need.NEWEST_REACTIONS, self.viewer_id)

    cdef Page new_page(self, Surface surface, Py_ssize_t size):
        cdef Hydrator hydrator = Hydrator(self.builder, self.needs, self.viewer, surface)
        hydrator.filter = self.filter
        return Page(hydrator, size)

    def find_post(self):
        """A page of the named post alone. It is empty if the reader may not see the post."""
        position = yield from self.gather(need.POSITION)
        cdef Page page = self.new_page(BY_ID, 1)
        if position:
            page.take((yield from page.hydrator.hydrate_at([position])))
        if page.failure is not None:
            raise Unreadable(page.failure)
        return page

    cdef bytes payload(self, tuple context):
        try:
            return self.builder.signer.payload_of("page_token", self.page_token, context)
        except ForgedToken:
            # The reader may have signed in mid-scroll, so accept a signed-out token too. That is
            # safe, since a token holds only positions and grants nothing.
            context = context[0], "", *context[2:]
            return self.builder.signer.payload_of("page_token", self.page_token, context)

    cdef int put_token(self, Buffer out, bytes payload, tuple context) except -1:
        put_bytes(out, NEXT_PAGE_TOKEN, self.builder.signer.token_of(payload, context))

    cdef uint64_t start(self, tuple context) except? 0:
        if not self.page_token:
            return TOP
        below = int.from_bytes(self.payload(context))
        if below > TOP:
            raise ForgedToken("page_token")
        return below

    def page_of(self, source, Surface surface, uint64_t below, tuple context):
        """A GetProfileFeedResponse, or a ListRepliesResponse: they have the same fields."""
        cdef Sources sources = Sources(self.needs, [source])
        cdef Page page = self.new_page(surface, self.size)
        reached = yield from page.fill(sources, below, 0)
        if page.dead and below == TOP:
            yield from sources.renew_exhausted()
        yield from page.finish(self.newest_reactions)
        yield from add_includes(self, page)
        cdef Buffer out = Buffer()
        put_items(out, ITEMS, page.items)
        if not page.ran_out:
            self.put_token(out, reached.to_bytes(8), context)
        put_numbers(out, LIST_DEGRADED, page.degraded())
        put_users(out, page.users)
        self.require_fit(out.size, len(page.items))
        return out.finish()


cdef class ProfileRead(NamedRead):
    def build(self):
        context = "profile", self.viewer_id, self.name
        if self.filter is not None:
            context += (self.filter.name,)
        below = self.start(context)
        profile = yield from self.gather(need.PROFILE)
        self.reply = yield from self.page_of(profile, ON_A_PROFILE, below, context)


cdef class RepliesRead(NamedRead):
    def build(self):
        context = "replies", self.viewer_id, self.name
        below = self.start(context)
        cdef Page parent = (yield from self.find_post())
        if parent.items:
            subject = (<Item>parent.items[0]).post.subject
            replies = yield from self.needs.fetch(need.REPLIES, subject)
            self.reply = yield from self.page_of(replies, AMONG_REPLIES, below, context)


cdef class PostRead(NamedRead):
    def build(self):
        cdef Page page = (yield from self.find_post())
        if not page.items:
            return
        yield from page.finish(self.newest_reactions)
        yield from add_includes(self, page)
        cdef Item item = page.items[0]
        cdef Buffer out = Buffer()
        item.reposts = None
        put_fields_of(out, item, POST_ORIGINAL, POST_REACTION)
        put_numbers(out, POST_DEGRADED, page.degraded())
        put_users(out, page.users)
        self.reply = out.finish()


cdef class SubjectRead(NamedRead):
    def build(self):
        cdef Page page = (yield from self.find_post())
        if page.items:
            self.reply = (<Item>page.items[0]).post.subject


cdef class PostsRead(NamedRead):
    cdef list post_ids

    def __init__(self, str viewer_id not None, list post_ids not None):
        self.viewer_id, self.post_ids, self.size = viewer_id, post_ids, len(post_ids)

    def build(self):
        cdef list post_ids = self.post_ids[: self.size], results = []
        cdef Item item
        self.ask_for_viewer()
        self.needs.ask_all(need.POSITION, post_ids)
        yield
        self.take_viewer()
        positions = [self.needs.require(need.POSITION, post_id) for post_id in post_ids]
        cdef Page page = self.new_page(BY_ID, self.size)
        items = yield from page.hydrator.hydrate_at(list(set(positions) - {0}))
        if any([item.verdict == UNKNOWN for item in items]):
            raise Unreadable(need.POST)
        cdef dict shown = {item.entry.position: item for item in items if item.verdict <= BARE}
        page.items = list(shown.values())
        yield from page.finish(self.newest_reactions)
        yield from add_includes(self, page)

        cdef Buffer out = Buffer()
        for position in positions:
            if position in shown:
                put_fields_of(out, shown[position], ITEM_ORIGINAL, ITEM_REACTION)
            results.append(out.finish())
            out.size = 0
        put_numbers(out, LIST_DEGRADED, page.degraded())
        put_users(out, page.users)
        self.require_fit(out.size + sum(map(len, results)), len(results))
        self.reply = results, out.finish()
