"""A ranked page: it first filters the candidates, and then takes entries in a given order."""

cimport cython
from libc.stdint cimport uint64_t

from fanfold_hotpath.buffer cimport Buffer
from fanfold_hotpath.hydrate cimport Item
from fanfold_hotpath.membership cimport InCollection
from fanfold_hotpath.outlines cimport Outlines
from fanfold_hotpath.posts cimport Header
from fanfold_hotpath.rules cimport HIDE, SHOW, UNKNOWN
from fanfold_hotpath.sources cimport Sources
from fanfold_hotpath.spans cimport ENTRY_BYTES, TOP, Entry, Span, read_entry, read_u64, span_of

from fanfold_hotpath import need
from fanfold_hotpath.need import Unreadable

cdef enum:
    # Enough to go through the head of the timeline, the rest of it, and Postgres.
    MAX_LOOKS = 12
    MAX_ENTRIES_PER_LOOK = 1_000


@cython.final
cdef class RankedPage(Page):
    def __cinit__(self, *arguments):
        self.order, self.taken_early = b"", []

    def first_candidates(self, Sources sources not None, uint64_t since, Py_ssize_t count):
        """The newest items that the reader may see, and the position reached."""
        cdef list found = []
        cdef uint64_t below = TOP
        cdef Py_ssize_t wanted
        if self.membership.follower is not None:
            self.membership.follower.asks_filter = True
        for _ in range(MAX_LOOKS):
            wanted = min(count - len(found) + self.dropped, MAX_ENTRIES_PER_LOOK)
            entries = self.candidates(sources.segments, below, since, wanted)
            if self.reached < below:
                below = self.reached
                found += yield from self.judge_ahead(entries)
            elif sources.floor() < below or self.are_too_few(len(found)):
                yield from sources.deepen(below, since, wanted + len(self.skip or ()))
            else:
                break
            if len(found) > count:
                return found[:count], (<Item>found[count]).entry.position + 1
            if below <= since or len(found) == count:
                break
        return found, below

    cdef bint are_too_few(self, Py_ssize_t found):
        """Whether to query Postgres for more candidates, now that the cache has run out.

        Mostly dead entries cause such a query only once, since their source is then rebuilt.
        """
        return found < self.size or self.dead > found

    def judge_ahead(self, bytes entries):
        """Returns the items that the reader may see, without putting them on the page."""
        self.hydrator.takes_outlines = self.uses_outlines
        cdef list items = (yield from self.hydrator.hydrate(entries))
        self.hydrator.takes_outlines = False
        self.keep_outlines(items)
        cdef Item item
        for item in items:
            if item.verdict == UNKNOWN:
                raise Unreadable(need.POST)
        return [item for item in items if not self.rejects(item)]

    def complete(self, list items not None):
        """Replaces the items' outlines with full posts. False if one is no longer visible."""
        self.uses_outlines = False
        cdef Buffer entries = Buffer()
        cdef Item item, whole
        for item in items:
            entries.put_entry(item.entry)
        cdef list found = (yield from self.judge_ahead(entries.finish()))
        if len(found) < len(items):
            return False
        for item, whole in zip(items, found):
            # `via` points into the post.
            item.post, item.original, item.via = whole.post, whole.original, whole.via
        return True

    cdef int keep_outlines(self, list items) except -1:
        cdef Outlines outlines = self.hydrator.builder.posts.outlines
        cdef uint64_t newest = self.hydrator.builder.cluster.watermark
        cdef double now = self.hydrator.builder.now
        cdef Item item
        for item in items:
            if item.post is not None and not item.post.is_outline:
                outlines.keep(item.post_position, item.post, newest, now)
            if item.original is not None and not item.original.is_outline:
                outlines.keep(item.post.original, item.original, newest, now)

    def fill_in_order(self, bytes order not None, Py_ssize_t given):
        """Adds the entries after the first `given`, judged again. Returns the new `given`."""
        # What was dropped among the candidates is not in the order.
        self.order, self.dropped = order, 0
        try:
            while given < len(order) // ENTRY_BYTES and self.is_open():
                end = given + self.next_round()
                items = yield from self.hydrate(order[given * ENTRY_BYTES : end * ENTRY_BYTES])
                if isinstance(self.membership, InCollection):
                    yield from self.hide_removed(items)
                given += self.take(items)
        except Unreadable as error:
            self.failure = error.need
        return given

    def hide_removed(self, list items not None):
        cdef Item item
        positions = [item.entry.position for item in items if item.verdict < HIDE]
        removed = yield from self.membership.removed_among(self.hydrator.needs, positions)
        for item in items:
            if item.entry.position in removed:
                item.verdict = HIDE

    def hydrate(self, bytes entries):
        """Also hides a repost that comes after its original, as it can in an order by score.

        It does so only if the original is still visible: the original's author may have been
        unfollowed since the order was made.
        """
        cdef list items = (yield from Page.hydrate(self, entries))
        cdef list late = [item for item in items if self.original_comes_first(item)]
        if not late:
            return items
        cdef Buffer originals = Buffer()
        cdef Header header
        cdef Item repost, original
        for repost in late:
            header = repost.original.header
            originals.put_entry(Entry(repost.post.subject, header.author, header.replies_to << 1))
        for repost, original in zip(late, (yield from Page.hydrate(self, originals.finish()))):
            if original.verdict < HIDE:
                repost.verdict = UNKNOWN if original.verdict == UNKNOWN else HIDE
        return items

    cdef bint original_comes_first(self, item) except -1:
        cdef Item repost = item
        if repost.verdict != SHOW or not repost.post.is_repost:
            return False
        cdef Span order = span_of(self.order)
        cdef Py_ssize_t first = index_in(order, repost.post.subject)
        cdef Py_ssize_t second = index_in(order, repost.entry.position)
        if first < 0 or second < 0:
            return repost.post.subject in self.taken_early
        return first < second


cdef Py_ssize_t index_in(Span entries, uint64_t position) noexcept:
    """-1 if it is not there."""
    cdef Py_ssize_t index
    for index in range(entries.size // ENTRY_BYTES):
        if read_u64(entries, index * ENTRY_BYTES) == position:
            return index
    return -1


cdef bint is_an_order(Span kept, Py_ssize_t length) noexcept:
    cdef Py_ssize_t index
    cdef Entry entry
    for index in range(length):
        entry = read_entry(kept, index * ENTRY_BYTES)
        if not (0 < entry.position < TOP and 0 < entry.author < 1U << 31):
            return False
    return True
