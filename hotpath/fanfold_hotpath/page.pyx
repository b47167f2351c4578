"""Fills one page, and goes round again to replace what was dropped.

    ┌─▶ merge ──▶ candidates ──▶ hydrate and judge ──▶ collapse reposts ──▶ items ─┐
    │     └─ stopped by a floor: deepen the sources                                │
    └────────────────────────── until the page is full ◀───────────────────────────┘
"""

from fanfold_hotpath.buffer cimport Buffer
from fanfold_hotpath.merge cimport Merge
from fanfold_hotpath.rules cimport (
    FILTERED, GONE, HIDE, HIDE_AUTHOR, SHOW, STALE, UNFOLLOWED, UNKNOWN
)
from fanfold_hotpath.sources cimport Sources
from fanfold_hotpath.spans cimport ENTRY_BYTES, Entry
from fanfold_hotpath.wire cimport INCLUDES_UNAVAILABLE, PAGE_CUT_SHORT, REACTIONS_UNKNOWN

from fanfold_hotpath import need
from fanfold_hotpath.need import Unreadable
from fanfold_hotpath.reactions import NO_REACTIONS, search

cdef enum:
    # The limit on work: a page that is still short after this many rounds is returned as it is.
    MAX_ROUNDS = 20
    # Enough for a page of 100 when 1 post in 100 passes, though every other round reads Postgres.
    MAX_FILTERED_ROUNDS = 60
    MAX_DOUBLINGS = 10
    MAX_CANDIDATES_PER_ROUND = 1_000
    SPARE_ROWS = 5

# The reasons for a drop, as the labels of their metric.
cdef tuple DELETED = ("deleted",), NOT_FOLLOWED = ("unfollowed",)
cdef tuple HIDDEN = ("hidden",), FILTERED_OUT = ("filtered",)
cdef tuple ALREADY_REPOSTED = ("already_reposted",)


cdef class Page:
    def __cinit__(self, Hydrator hydrator not None, Py_ssize_t size):
        self.hydrator, self.viewer, self.size = hydrator, hydrator.viewer, size
        self.membership, self.items, self.reposts = hydrator.membership, [], {}
        self.max_rounds = MAX_ROUNDS if hydrator.filter is None else MAX_FILTERED_ROUNDS

    cdef int leave_out(self, list positions, list reposted) except -1:
        """Keeps these positions off the page, and any copy of a post shown as a repost."""
        if positions:
            self.skip = {*(self.skip or ()), *positions}
        for original in reposted:
            self.reposts[original] = []

    def fill(self, Sources sources not None, uint64_t below, uint64_t since):
        """Adds posts from under `below` down to `since`, and returns the position reached."""
        cdef Py_ssize_t wanted, taken
        cdef list items
        try:
            while below > since and self.is_open():
                wanted = self.next_round()
                entries = self.candidates(sources.segments, below, since, wanted)
                if entries:
                    items = yield from self.hydrate(entries)
                    taken = self.take(items)
                    if self.author_is_hidden:
                        below = since
                    elif taken < len(items):
                        below = (<Item>items[taken]).entry.position + 1
                    else:
                        below = self.reached
                elif self.reached < below:
                    below = self.reached
                else:
                    # A query costs far more than its rows, so ask for spare ones. Ask for more each
                    # round, since `dropped` does not count replies to unfollowed users.
                    wanted = (wanted + SPARE_ROWS) << min(self.rounds, MAX_DOUBLINGS)
                    wanted = min(wanted, MAX_CANDIDATES_PER_ROUND)
                    yield from sources.deepen(below, since, wanted + len(self.skip or ()))
        except Unreadable as error:
            self.failure = error.need
        self.ran_out = below <= since
        return below

    def hydrate(self, bytes entries):
        return self.hydrator.hydrate(entries)

    cdef bint is_open(self):
        cdef bint has_room = len(self.items) < self.size
        return has_room and self.rounds < self.max_rounds and self.failure is None

    cdef Py_ssize_t next_round(self):
        """How many candidates to take. The more that was dropped, the more is likely to be."""
        self.rounds += 1
        return min(self.size - len(self.items) + 3 * self.dropped, MAX_CANDIDATES_PER_ROUND)

    cdef bytes candidates(self, list segments, uint64_t below, uint64_t since, Py_ssize_t wanted):
        """The newest entries that nothing rules out before their posts are fetched."""
        cdef Merge merge = Merge.__new__(Merge, segments, below, since)
        cdef Buffer entries = Buffer.__new__(Buffer)
        cdef Entry entry
        cdef int verdict = SHOW
        self.reached = merge.floor
        while merge.next(&entry):
            if self.skip is not None and entry.position in self.skip:
                continue
            if self.membership is not None:
                verdict = self.membership.judge_entry(entry, False)
            if verdict == UNFOLLOWED:
                self.drop(NOT_FOLLOWED)
            elif verdict == SHOW:
                if entries.size == wanted * ENTRY_BYTES:
                    self.reached = entry.position + 1
                    break
                entries.put_entry(entry)
        return entries.finish()

    cdef Py_ssize_t take(self, list items) except -1:
        """Puts judged items on the page. Returns how many of them it has dealt with."""
        cdef Py_ssize_t index
        cdef Item item
        for index, item in enumerate(items):
            if self.rejects(item):
                continue
            if item.verdict != UNKNOWN and self.reposts and item.post.subject in self.reposts:
                self.drop(ALREADY_REPOSTED)
                if item.post.is_repost:
                    self.reposts[item.post.subject].append(item.post)
            elif len(self.items) == self.size:
                return index
            elif item.verdict == UNKNOWN:
                self.failure = need.POST
                return index
            else:
                self.items.append(item)
                if item.post.is_repost:
                    item.reposts = [item.post]
                    if self.membership is not None:
                        self.reposts[item.post.subject] = item.reposts
        return len(items)

    cdef bint rejects(self, Item item) except -1:
        """Whether the item's verdict keeps it off the page. If so, counts it as dropped."""
        if item.verdict < HIDE:
            return False
        if item.verdict == GONE:
            self.drop(DELETED)
        elif item.verdict == UNFOLLOWED:
            self.drop(NOT_FOLLOWED)
        elif item.verdict == FILTERED:
            self.drop(FILTERED_OUT)
        elif item.verdict == STALE:
            # It makes the next round larger, but has no place in the metric.
            self.dropped += 1
        else:
            self.drop(HIDDEN)
            self.author_is_hidden |= item.verdict == HIDE_AUTHOR
        return True

    cdef int drop(self, tuple reason) except -1:
        self.dropped += 1
        self.hydrator.builder.drops[reason] += 1
        self.dead += reason is DELETED or reason is NOT_FOLLOWED
        # Checking the Bloom filter costs more than fetching a post, so start only once an
        # unfollowed author has turned up.
        if reason is NOT_FOLLOWED and self.membership.follower is not None:
            self.membership.follower.asks_filter = True

    def finish(self, bytes newest_reactions):
        """Adds the reader's reactions. Raises Unreadable if a failure left the page empty."""
        cdef Item item
        if self.failure is not None and not self.items:
            raise Unreadable(self.failure)
        if newest_reactions == NO_REACTIONS or not (self.items and self.viewer.record.user_id):
            return
        cdef list subjects = [item.post.subject for item in self.items]
        try:
            kinds, unknown = search(newest_reactions, subjects)
        except ValueError:
            kinds, unknown = {}, subjects
        if unknown:
            key = self.viewer.record.user_id, tuple(unknown)
            try:
                kinds |= yield from self.hydrator.needs.fetch(need.REACTIONS, key)
            except Unreadable:
                self.lacks_reactions = True
                return
        if kinds:
            for item in self.items:
                if item.post.subject in kinds:
                    item.reaction = kinds[item.post.subject].encode()

    cdef list degraded(self):
        cdef list reasons = [] if self.failure is None else [PAGE_CUT_SHORT]
        if self.lacks_reactions:
            reasons.append(REACTIONS_UNKNOWN)
        if self.lacks_includes:
            reasons.append(INCLUDES_UNAVAILABLE)
        return reasons
