"""A feed with the best for its reader first.

An order by score has no key to page by. So the first page fixes the order of all its candidates,
and stores it in Redis. Each page applies the visibility rules again to its part of the order. When
the order runs out, the scroll goes on by age.

    500 candidates ──▶ scored, older ones by their outlines ──▶ the best 60, by their latest counts
                   ──▶ the best 40, by the ranker if there is one ──▶ spread over the pages
"""

from libc.stdint cimport uint32_t, uint64_t

from fanfold_hotpath.buffer cimport Buffer
from fanfold_hotpath.cursors cimport RankedCursor
from fanfold_hotpath.home cimport HomeRead
from fanfold_hotpath.hydrate cimport Item
from fanfold_hotpath.ranked_page cimport RankedPage, is_an_order
from fanfold_hotpath.sources cimport Sources
from fanfold_hotpath.spans cimport ENTRY_BYTES, TOP, span_of
from fanfold_hotpath.wire cimport RANKER_UNAVAILABLE, RANKING_EXPIRED, RANKING_UNAVAILABLE

from os import urandom

from fanfold_hotpath import need
from fanfold_hotpath.includes import add_includes
from fanfold_hotpath.need import Unreadable
from fanfold_hotpath.spread import flooders_among, spread


class Outdated(Exception):
    """A post scored by its outline is no longer visible, so other outlines may be stale."""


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
        yield from add_includes(self, self.page)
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
        # Do not rank without the timeline: its posts would come after all of the celebrities'
        # posts.
        if self.degraded or self.timeline.floor == TOP:
            place.trouble = place.trouble or RANKING_UNAVAILABLE
        elif not place.trouble:
            # Filters and keywords look into a post, and an outline has no content.
            uses_outlines = self.filter is None and not self.viewer.record.keywords.size
            try:
                try:
                    is_ranked = yield from self.rank(wanted, uses_outlines)
                except Outdated:
                    is_ranked = yield from self.rank(wanted, uses_outlines=False)
                if is_ranked:
                    return
            except Unreadable:
                place.trouble = RANKING_UNAVAILABLE
        self.page = self.new_page(RankedPage)
        yield from self.fill_first_page()

    def rank(self, Py_ssize_t wanted, bint uses_outlines):
        """Fills the first page. If it returns False or raises, the cursor has not moved."""
        cdef RankedCursor place = self.place
        self.page = self.new_page(RankedPage)
        (<RankedPage>self.page).uses_outlines = uses_outlines
        cdef Sources sources = self.first_sources()
        candidates, reached = yield from self.page.first_candidates(sources, self.since, wanted)
        if not candidates:
            if reached > self.since:
                place.trouble = RANKING_UNAVAILABLE
            return False
        if self.page.dead and not self.since:
            yield from sources.renew_exhausted()
        cdef list older = []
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
        place.taken_early, self.cursor.below = [item.position for item in older], reached
        self.note_given(candidates)
        # Late outboxes are not read until the second page, so this one may stay short.
        if not self.late_celebrities:
            self.cursor.late_below = reached
            yield from self.go_on_by_age()
        return True

    def behind_a_flood(self, Sources sources, list candidates, uint64_t below):
        """Older items by other authors, if a few authors have flooded the candidates."""
        limit = self.ranking.author_limit(self.size)
        cdef tuple flooders = flooders_among(author_pairs_of(candidates), self.size, limit)
        if not flooders:
            return []
        cdef uint64_t since = max(self.since, below - min(below, self.ranking.flood_reach))
        # An entry does not say what it reposts, so skipping a flood of reposts means fetching them.
        cdef bint is_reposted = any([reposted_author(item) in flooders for item in candidates])
        wanted = self.ranking.candidates if is_reposted else self.size
        try:
            segments = yield from sources.without(flooders, below, since, wanted)
            entries = self.page.candidates(segments, below, since, wanted)
            older = yield from self.page.judge_ahead(entries)
        except Unreadable:
            return []
        return [item for item in older if reposted_author(item) not in flooders][: self.size]

    def put_in_order(self, list candidates):
        """Returns the order, and its explanations if they were asked for."""
        signals = yield from self.needs.fetch(need.SIGNALS, self.user_id)
        scorer, cut = signals.scorer, max(self.ranking.shortlist, self.size)
        best, copies = without_copies(scorer.best_first(candidates))
        # Spread first, so that the shortlist has no more from one author than its pages can show.
        shortlist = self.spread_out(best)[:cut]
        if any([has_an_outline(item) for item in shortlist]):
            if not (yield from self.page.complete(shortlist)):
                raise Outdated()
            best = scorer.best_first(best)

        predicted = {}
        if self.ranking.ranker_candidates:
            asked = tuple(scorer.best_first(shortlist)[: self.ranking.ranker_candidates])
            try:
                predicted = yield from self.needs.fetch(
                    need.PREDICTIONS, (self.user_id, signals, asked)
                )
                rest = [item for item in best if item.position not in predicted]
                best = sorted(asked, key=lambda it: -predicted[it.position].score) + rest
            except Unreadable:
                self.place.trouble = RANKER_UNAVAILABLE

        order = entries_of(self.spread_out(best), copies)
        if self.explainer is None:
            return order, b""
        return order, self.explainer.encode(order, scorer, candidates, shortlist, predicted)

    cdef list spread_out(self, list items):
        limit = self.ranking.author_limit(self.size)
        return [items[index] for index in spread(author_pairs_of(items), self.size, limit)]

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
            # The order is gone, so start again by age: repeating posts is better than losing them.
            place.given = place.length = 0
            place.trouble, place.taken_early = RANKING_EXPIRED, []
            self.cursor.below = self.cursor.late_below = TOP

    def go_on_by_age(self):
        if self.place.given == self.place.length and self.page.is_open():
            (<RankedPage>self.page).taken_early = self.place.taken_early
            self.page.leave_out(self.place.taken_early, [])
            yield from self.fill_later_page()


cdef tuple without_copies(list items):
    """Returns the best copy of each post, and the other copies by the original's position.

    The copies of a post are the post itself and its reposts.
    """
    cdef Item item
    cdef dict firsts = {}, copies = {}
    cdef list best = []
    for item in items:
        if item.post.is_repost:
            firsts[item.post.subject] = None
    for item in items:
        if not firsts or item.post.subject not in firsts:
            best.append(item)
        elif firsts[item.post.subject] is None:
            firsts[item.post.subject] = item
            best.append(item)
        else:
            copies.setdefault(item.post.subject, []).append(item)
    return best, copies


cdef bytes entries_of(list items, dict copies):
    """Encodes an order.

    Each post's other copies follow its best, so a page collapses them into it.
    """
    cdef Buffer out = Buffer()
    cdef Item item, copy
    for item in items:
        out.put_entry(item.entry)
        if copies and item.post.subject in copies:
            # The original goes last, since a repost behind it would be left out of `reposted_by`.
            for copy in sorted(copies[item.post.subject], key=is_no_repost):
                out.put_entry(copy.entry)
    return out.finish()


def is_no_repost(Item item not None):
    return not item.post.is_repost


cdef bint has_an_outline(Item item) except -1:
    return item.post.is_outline or (item.original is not None and item.original.is_outline)


cdef uint32_t reposted_author(Item item) except? 0:
    return item.post.header.original_author if item.post.is_repost else 0


cdef bytes author_pairs_of(list items):
    """As spread.pyi describes them."""
    cdef Buffer out = Buffer()
    cdef Item item
    for item in items:
        out.put_number(item.post.header.author, 4)
        out.put_number(reposted_author(item) or item.post.header.author, 4)
    return out.finish()
