"""A feed with its most popular posts first, from a ranking that all of its readers share.

    the ranking, judged for this reader ──▶ the rest of the feed, in its usual order

The page token names the ranking that the scroll began with, since a newer one may have replaced it.
"""

from fanfold_hotpath.buffer cimport Buffer
from fanfold_hotpath.cursors cimport RankedCursor
from fanfold_hotpath.home cimport HomeRead
from fanfold_hotpath.ranked_page cimport RankedPage, is_an_order
from fanfold_hotpath.spans cimport (
    ENTRY_BYTES, ENTRY_LIMIT, TOP, Entry, Span, read_entry, read_u64, span_of
)
from fanfold_hotpath.wire cimport RANKING_EXPIRED, RANKING_UNAVAILABLE

from fanfold_hotpath import need
from fanfold_hotpath.includes import add_includes
from fanfold_hotpath.need import Unreadable


cdef class PopularRead(HomeRead):
    cdef RankedCursor place

    def build(self):
        self.place = RankedCursor()
        cdef RankedCursor place = self.place
        self.cursor = place.by_age
        self.open(place, "popular")
        yield from self.gather(self.size, may_defer=False)
        ranking = yield from (self.kept_ranking() if self.page_token else self.latest_ranking())
        cdef bytes order = without(ranking, self.seen.delivered)
        place.length = len(order) // ENTRY_BYTES

        cdef RankedPage page = self.new_page(RankedPage)
        self.page = page
        place.given = yield from page.fill_in_order(order, place.given)
        if place.given == place.length and page.is_open():
            page.taken_early = positions_in(order)
            page.leave_out(page.taken_early, [])
            yield from self.fill_later_page()
        yield from page.finish(self.newest_reactions)
        yield from add_includes(self, page)
        # The ranking covers every outbox, and so does the rest of the scroll.
        self.late_celebrities = []
        has_more = place.given < place.length or self.cursor.below > self.since
        self.reply = self.splice(place, "popular", has_more, place.trouble)
        if self.ads is not None:
            yield from self.add_ads()

    def latest_ranking(self):
        follower = self.membership.follower
        outboxes = () if follower is None else tuple(follower.record.celebrities)
        try:
            key = self.timeline.kind, self.timeline.name, outboxes
            self.place.name, ranking = yield from self.needs.fetch(need.POPULAR, key)
        except Unreadable:
            self.place.trouble, ranking = RANKING_UNAVAILABLE, b""
        return ranking

    def kept_ranking(self):
        cdef RankedCursor place = self.place
        if not place.length:
            return b""
        self.needs.ask(need.RANKING, place.name)
        yield
        ranking = self.needs.get(need.RANKING, place.name) or b""
        if not ranking:
            # Start again in the usual order: repeating posts is better than losing them.
            place.given, place.trouble = 0, RANKING_EXPIRED
            self.cursor.below = self.cursor.late_below = TOP
        return ranking


cdef bytes without(bytes entries, list positions):
    if not positions:
        return entries
    cdef Span every = span_of(entries)
    cdef set unwanted = set(positions)
    cdef Buffer out = Buffer()
    cdef Py_ssize_t index
    cdef Entry entry
    for index in range(every.size // ENTRY_BYTES):
        entry = read_entry(every, index * ENTRY_BYTES)
        if entry.position not in unwanted:
            out.put_entry(entry)
    return out.finish()


cdef list positions_in(bytes entries):
    cdef Span every = span_of(entries)
    cdef Py_ssize_t index
    return [read_u64(every, index * ENTRY_BYTES) for index in range(every.size // ENTRY_BYTES)]


def checked_ranking(bytes entries not None):
    """See popular.pyi."""
    if len(entries) % ENTRY_BYTES or not is_an_order(span_of(entries), len(entries) // ENTRY_BYTES):
        raise ValueError("the ranking holds what is no entry")
    if len(entries) > ENTRY_LIMIT * ENTRY_BYTES:
        raise ValueError("the ranking is too long")
    return entries
