"""The home feed, best first.

A score order has no key to page by, so the first page fixes the order of all its candidates, and
Redis keeps it. Each page judges its part of that again. After the order, the scroll goes on by age.

    500 candidates ──▶ scored without their posts ──▶ the best 60, scored with their engagement
                   ──▶ the best 40, by the ranker if there is one ──▶ spread over the pages
"""

from libc.stdint cimport uint64_t

from fanfold_hotpath.buffer cimport Buffer
from fanfold_hotpath.cursors cimport RankedCursor
from fanfold_hotpath.home cimport HomeRead
from fanfold_hotpath.hydrate cimport Item
from fanfold_hotpath.ranked_page cimport RankedPage
from fanfold_hotpath.sources cimport Sources
from fanfold_hotpath.spans cimport ENTRY_BYTES, TOP, Entry, Span, read_entry, read_u64, span_of
from fanfold_hotpath.wire cimport RANKER_UNAVAILABLE, RANKING_EXPIRED, RANKING_UNAVAILABLE

from os import urandom

from fanfold_hotpath import need
from fanfold_hotpath.need import Unreadable
from fanfold_hotpath.spread import flooders_among, spread


cdef class RankedRead(HomeRead):
    cdef public object ranking, explainer
    cdef RankedCursor place
    cdef bytes order, explanations

    def build(self):
        purpose = "ranked" if self.explainer is None else "explained"
        self.place, self.order, self.explanations = RankedCursor(), b"", b""
        self.cursor = self.place.by_age
        self.open(self.place, purpose)
        yield from (self.later_page() if self.page_token else self.first_page())
        self.lap("rank")
        yield from self.page.finish(self.newest_reactions)
        cdef Item item
        if self.explainer is not None:
            for item in self.page.items:
                item.explanation = self.explainer.field(
                    self.order, self.explanations, item, self.viewer.number
                )
        has_more = self.place.given < self.place.length or self.cursor.late_below > self.since
        self.reply = self.splice(self.place, purpose, has_more, self.place.trouble)
        if self.ads is not None:
            yield from self.add_ads()

    def first_page(self):
        cdef RankedCursor place = self.place
        if self.ranking.needs_ranker and self.ranking.ranker_is_down:
            place.trouble = RANKER_UNAVAILABLE
        wanted = self.size if place.trouble else max(self.size, self.ranking.candidates)
        yield from self.gather(wanted)
        # Celebrities' posts alone are not worth ranking: the rest would wait behind them all.
        if self.degraded or self.timeline.floor == TOP:
            place.trouble = place.trouble or RANKING_UNAVAILABLE
        elif not place.trouble:
            try:
                self.page = self.new_page(RankedPage)
                if (yield from self.rank(wanted)):
                    return
            except Unreadable:
                place.trouble = RANKING_UNAVAILABLE
        self.page = self.new_page(RankedPage)
        yield from self.fill_first_page()

    def rank(self, Py_ssize_t wanted):
        """Fills the first page. If it returns False or raises, the cursor has not moved."""
        cdef RankedCursor place = self.place
        cdef Sources sources = self.first_sources()
        candidates, reached = yield from self.page.first_candidates(sources, self.since, wanted)
        if not candidates:
            return False
        if self.page.met_dead_entries and not self.since:
            yield from sources.renew_exhausted()
        cdef bytes older = b""
        if reached > self.since:
            older = yield from self.behind_a_flood(sources, candidates, reached)
        order, explanations = yield from self.put_in_order(candidates + older)
        if place.trouble and self.ranking.needs_ranker:
            return False

        name, length = urandom(8), len(order) // ENTRY_BYTES
        given = yield from self.page.fill_in_order(order, 0)
        if given < length:
            yield from self.needs.fetch(need.KEPT_ORDER, (self.user_id, name, order + explanations))
        self.order, self.explanations = order, explanations
        place.name, place.given, place.length = name, given, length
        place.taken_early, self.cursor.below = positions_in(span_of(older)), reached
        # A first page reads no further outboxes, so with late ones it may be short.
        if not self.late_celebrities:
            self.cursor.late_below = reached
            yield from self.go_on_by_age()
        return True

    def behind_a_flood(self, Sources sources, bytes candidates, uint64_t below):
        """If a few authors have crowded the rest out of the candidates, others' older entries."""
        flooders = flooders_among(candidates, self.size, self.ranking.author_limit(self.size))
        if not flooders:
            return b""
        cdef uint64_t since = max(self.since, below - min(below, self.ranking.flood_reach))
        try:
            segments = yield from sources.without(flooders, below, since, self.size)
        except Unreadable:
            return b""
        return self.page.candidates(segments, below, since, self.size)

    def put_in_order(self, bytes candidates):
        """Returns the order, and its explanations if they were asked for."""
        signals = yield from self.needs.fetch(need.SIGNALS, self.user_id)
        scorer, limit = signals.scorer, self.ranking.author_limit(self.size)
        cdef bytes rough = spread(scorer.order(candidates), self.size, limit)
        cut = max(self.ranking.shortlist, self.size) * ENTRY_BYTES
        cdef list shortlist = (yield from self.page.judge_ahead(rough[:cut]))
        best, copies = without_copies(scorer.best_first(shortlist))

        predicted = {}
        if self.ranking.ranker_candidates and best:
            asked = tuple(best[: self.ranking.ranker_candidates])
            try:
                predicted = yield from self.needs.fetch(
                    need.PREDICTIONS, (self.user_id, signals, asked)
                )
                best[: len(asked)] = sorted(asked, key=lambda it: -predicted[it.position].score)
            except Unreadable:
                self.place.trouble = RANKER_UNAVAILABLE

        order = with_copies(spread(entries_of(best) + rough[cut:], self.size, limit), copies)
        if self.explainer is None:
            return order, b""
        return order, self.explainer.encode(order, scorer, shortlist, predicted)

    def later_page(self):
        cdef RankedCursor place = self.place
        if place.given < place.length:
            yield from self.find_order()
        yield from self.gather(self.size)
        self.page = self.new_page(RankedPage)
        if self.order:
            place.given = yield from self.page.fill_in_order(self.order, place.given)
        yield from self.go_on_by_age()

    def find_order(self):
        cdef RankedCursor place = self.place
        cdef Py_ssize_t cut = place.length * ENTRY_BYTES
        cdef Py_ssize_t explained = 0 if self.explainer is None else self.explainer.record_bytes
        key = self.user_id, place.name
        self.needs.ask(need.ORDER, key)
        yield
        cdef bytes kept = self.needs.get(need.ORDER, key) or b""
        if len(kept) == cut + place.length * explained and is_an_order(span_of(kept), place.length):
            self.order, self.explanations = kept[:cut], kept[cut:]
        else:
            # What was given is not known, and a repeat is better than a loss.
            place.given = place.length = 0
            place.trouble, place.taken_early = RANKING_EXPIRED, []
            self.cursor.below = self.cursor.late_below = TOP

    def go_on_by_age(self):
        if self.place.given == self.place.length and self.page.is_open():
            (<RankedPage>self.page).taken_early = self.place.taken_early
            self.page.leave_out(self.place.taken_early, [])
            yield from self.fill_later_page()


cdef tuple without_copies(list items):
    """The best copy of each post and, by its position, the other copies."""
    cdef dict firsts = {}, copies = {}
    cdef Item item, first
    for item in items:
        first = firsts.setdefault(item.post.subject, item)
        if first is not item:
            copies.setdefault(first.entry.position, []).append(item)
    return list(firsts.values()), copies


cdef bytes with_copies(bytes order, dict copies):
    """Behind their best copy, they are collapsed into it and take no place on a page."""
    if not copies:
        return order
    cdef Span entries = span_of(order)
    cdef Buffer out = Buffer()
    cdef Py_ssize_t at
    cdef Entry entry
    cdef Item copy
    for at in range(0, entries.size, ENTRY_BYTES):
        entry = read_entry(entries, at)
        out.put_entry(entry)
        if copies and entry.position in copies:
            # The original goes last, since a repost behind it would be left out of `reposted_by`.
            for copy in sorted(copies.pop(entry.position), key=is_no_repost):
                out.put_entry(copy.entry)
    return out.finish()


def is_no_repost(Item item not None):
    return not item.post.is_repost


cdef bytes entries_of(list items):
    cdef Buffer out = Buffer()
    cdef Item item
    for item in items:
        out.put_entry(item.entry)
    return out.finish()


cdef list positions_in(Span entries):
    cdef Py_ssize_t at
    return [read_u64(entries, at) for at in range(0, entries.size, ENTRY_BYTES)]


cdef bint is_an_order(Span kept, Py_ssize_t length) noexcept:
    cdef Py_ssize_t index
    cdef Entry entry
    for index in range(length):
        entry = read_entry(kept, index * ENTRY_BYTES)
        if not (0 < entry.position < TOP and 0 < entry.author < 1U << 31):
            return False
    return True
