"""A page that takes its entries in a given order, and can judge some ahead of that."""

cimport cython
from libc.stdint cimport uint64_t

from fanfold_hotpath.hydrate cimport Item
from fanfold_hotpath.posts cimport Header
from fanfold_hotpath.rules cimport BARE, HIDE, SHOW, UNKNOWN, judge_home_entry, judge_original
from fanfold_hotpath.sources cimport Sources
from fanfold_hotpath.spans cimport ENTRY_BYTES, TOP, Entry, Span, read_u64, span_of

from fanfold_hotpath import need
from fanfold_hotpath.need import Unreadable

cdef enum:
    # Enough to go through the head of the timeline, the rest of it, and Postgres.
    MAX_LOOKS = 8


@cython.final
cdef class RankedPage(Page):
    def __cinit__(self, *arguments):
        self.order, self.taken_early = b"", []

    def first_candidates(self, Sources sources not None, uint64_t since, Py_ssize_t count):
        """The newest entries, and the position reached. It looks further down if they are few."""
        cdef bytes found = b""
        cdef uint64_t below = TOP
        cdef bint is_stuck
        self.viewer.asks_filter = True
        for _ in range(MAX_LOOKS):
            wanted = count - len(found) // ENTRY_BYTES
            found += self.candidates(sources.segments, below, since, wanted)
            is_stuck, below = self.reached >= below, self.reached
            if below <= since or len(found) >= self.size * ENTRY_BYTES:
                break
            if is_stuck:
                yield from sources.deepen(below, since, wanted + len(self.skip or ()))
        return found, below

    def judge_ahead(self, bytes entries):
        """The items that the reader may see. None is put on the page."""
        cdef list items = (yield from self.hydrate(entries))
        cdef Item item
        for item in items:
            if item.verdict == UNKNOWN:
                raise Unreadable(need.POST)
        return [item for item in items if item.verdict <= BARE]

    def fill_in_order(self, bytes order not None, Py_ssize_t given):
        """Adds the entries after the first `given`, judged again. Returns the new `given`."""
        # What was dropped among the candidates is not in the order.
        self.order, self.dropped = order, 0
        try:
            while given < len(order) // ENTRY_BYTES and self.is_open():
                end = given + self.next_round()
                items = yield from self.hydrate(order[given * ENTRY_BYTES : end * ENTRY_BYTES])
                given += self.take(items)
        except Unreadable as error:
            self.failure = error.need
        return given

    def hydrate(self, bytes entries):
        """By age a repost comes before its original, but by score it may come after.

        Then it is hidden, if the original belongs in the feed. The order does not prove that: it
        also holds a filter's false positives, authors who have been unfollowed since, and quotes
        of muted authors.
        """
        cdef list items = (yield from Page.hydrate(self, entries))
        cdef list late = [item for item in items if self.original_comes_first(item)]
        cdef Header original
        cdef Item repost
        while late:
            for repost in late:
                original = repost.original.header
                entry = Entry(0, original.author, original.replies_to << 1)
                belongs = judge_home_entry(self.viewer, entry, True) == SHOW
                if belongs and original.original_author:
                    quoted = Header(original.original_author, 0, 0, False, False)
                    belongs = judge_original(self.viewer, original, False, quoted) < HIDE
                repost.verdict = HIDE if belongs else SHOW
            if not self.viewer.ask(self.hydrator.needs):
                break
            yield
            self.viewer.learn(self.hydrator.needs)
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
