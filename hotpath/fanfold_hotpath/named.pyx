"""What a reader asks for by name: one post, its replies, or one author's posts."""

from libc.stdint cimport uint64_t

from fanfold_hotpath.buffer cimport Buffer
from fanfold_hotpath.builder cimport Read
from fanfold_hotpath.hydrate cimport Hydrator, Item
from fanfold_hotpath.page cimport Page
from fanfold_hotpath.rules cimport AMONG_REPLIES, BY_ID, ON_A_PROFILE, Surface
from fanfold_hotpath.sources cimport Sources
from fanfold_hotpath.spans cimport TOP, Entry, span_of
from fanfold_hotpath.splice cimport put_field, put_items, put_numbers
from fanfold_hotpath.viewer cimport Viewer
from fanfold_hotpath.wire cimport (
    LIST_DEGRADED, NEXT_PAGE_TOKEN, POST_DEGRADED, POST_ORIGINAL, POST_POST, POST_REACTION
)

from fanfold_hotpath import need
from fanfold_hotpath.need import Unreadable
from fanfold_hotpath.tokens import ForgedToken


cdef class NamedRead(Read):
    """`name` is a post's ID, or an author's. An empty `viewer_id` means a signed-out reader."""

    cdef str viewer_id, name, page_token
    cdef Py_ssize_t size
    cdef Viewer viewer
    cdef bytes newest_reactions

    def __init__(self, str viewer_id, str name, Py_ssize_t size=1, str page_token=""):
        self.viewer_id, self.name, self.size, self.page_token = viewer_id, name, size, page_token

    def gather(self, str kind):
        """Reads the viewer, and returns the value of the need `kind` for `self.name`."""
        self.needs.ask(need.VIEWER, self.viewer_id)
        self.needs.ask(need.NEWEST_REACTIONS, self.viewer_id)
        named = yield from self.needs.fetch(kind, self.name)
        self.viewer = Viewer(self.needs.require(need.VIEWER, self.viewer_id))
        self.viewer.asks_filter = True
        self.newest_reactions = self.needs.require(need.NEWEST_REACTIONS, self.viewer_id)
        return named

    cdef Page new_page(self, Surface surface, Py_ssize_t size):
        cdef Hydrator hydrator = Hydrator(self.builder, self.needs, self.viewer, surface)
        hydrator.filter = self.filter
        return Page(hydrator, size)

    def find_post(self):
        """A page of the named post alone. It is empty if the reader may not see the post."""
        position = yield from self.gather(need.POSITION)
        cdef Page page = self.new_page(BY_ID, 1)
        cdef Buffer entry = Buffer()
        if position:
            entry.put_entry(Entry(position, 0, 0))
            page.take((yield from page.hydrate(entry.finish())))
        if page.failure is not None:
            raise Unreadable(page.failure)
        return page

    cdef uint64_t start(self, tuple context) except? 0:
        if not self.page_token:
            return TOP
        try:
            payload = self.builder.signer.payload_of("page_token", self.page_token, context)
        except ForgedToken:
            # The reader may have signed in mid-scroll, so accept a signed-out token too. That is
            # safe, since a token holds only a position and grants nothing.
            context = context[0], "", *context[2:]
            payload = self.builder.signer.payload_of("page_token", self.page_token, context)
        below = int.from_bytes(payload)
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
        cdef Buffer out = Buffer()
        put_items(out, page.items)
        if not page.ran_out:
            token = self.builder.signer.token_of(reached.to_bytes(8), context)
            put_field(out, NEXT_PAGE_TOKEN, span_of(token))
        put_numbers(out, LIST_DEGRADED, page.degraded())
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
        cdef Item item = page.items[0]
        cdef Buffer out = Buffer()
        put_field(out, POST_POST, item.post.header.message)
        if item.original is not None:
            put_field(out, POST_ORIGINAL, item.original.header.message)
        if item.reaction is not None:
            put_field(out, POST_REACTION, span_of(item.reaction))
        put_numbers(out, POST_DEGRADED, page.degraded())
        self.reply = out.finish()
