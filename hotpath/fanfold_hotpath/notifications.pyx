"""Has the rules judge the posts behind notifications, for a list, a badge or a push.

They are judged as replies are: addressed to the reader, so a muted thread or group hides nothing.

A badge is cached as its unread groups, and counted on each read, since much can hide a post:

    | how many acts: 2 | post: 8 | actor: 4 | feed: 4 | type: 1 | begins a group: 1 | post ...

A group is unread if the post of one of its acts shows. An act with no post always does.
"""

from libc.stdint cimport uint64_t

from fanfold_hotpath.builder cimport Read
from fanfold_hotpath.hydrate cimport Hydrator, Item
from fanfold_hotpath.page cimport Page
from fanfold_hotpath.rules cimport AMONG_REPLIES, BARE, UNKNOWN
from fanfold_hotpath.spans cimport TOP, Span, read_u32, read_u64, span_of, take_number
from fanfold_hotpath.viewer cimport Viewer

from fanfold_hotpath import need
from fanfold_hotpath.includes import add_includes
from fanfold_hotpath.need import Unreadable

cdef enum:
    ACT_BYTES = 18
    ACTOR_AT = 8
    FEED_AT = 12
    TYPE_AT = 16
    BEGINS_AT = 17
    # A set of types is the bits of a number.
    LAST_TYPE = 30
    # A badge says "99+" from here on.
    MOST_UNREAD = 100
    # So that a count of 99 does not take a round trip for each hidden group.
    LEAST_GROUPS_PER_ROUND = 50


def check(bytes unread not None, deleted):
    """See notifications.pyi."""
    cdef Span acts = acts_in(unread)
    cdef Py_ssize_t at
    for at in range(0, acts.size, ACT_BYTES):
        if read_u64(acts, at) > TOP or not 0 < acts.data[at + TYPE_AT] <= LAST_TYPE:
            raise ValueError("the value has no act here")
        if deleted and (
            read_u32(acts, at + ACTOR_AT) in deleted or read_u32(acts, at + FEED_AT) in deleted
        ):
            raise ValueError("an account has been hidden since")
    return unread


cdef Span acts_in(bytes unread) except *:
    cdef Span acts = span_of(unread)
    cdef Py_ssize_t count = take_number(&acts, 2)
    if acts.size != count * ACT_BYTES:
        raise ValueError("the value is truncated")
    return acts


cdef class NotifiedRead(Read):
    cdef str user_id
    cdef Hydrator hydrator

    cdef int take_viewer(self) except -1:
        cdef Viewer viewer = Viewer(self.needs.require(need.VIEWER, self.user_id))
        viewer.asks_filter = True
        self.hydrator = Hydrator(self.builder, self.needs, viewer, AMONG_REPLIES)

    def shown_among(self, list positions):
        """The items that the user may see, by position."""
        cdef dict shown = {}
        cdef Item item
        items = yield from self.hydrator.hydrate_at(positions)
        for item in items:
            if item.verdict == UNKNOWN:
                raise Unreadable(need.POST)
            if item.verdict <= BARE:
                shown[item.entry.position] = item
        return shown


cdef class ShownRead(NotifiedRead):
    cdef list positions

    def __init__(self, str user_id not None, positions):
        self.user_id, self.positions = user_id, list(positions)

    def build(self):
        self.needs.ask(need.VIEWER, self.user_id)
        yield
        self.take_viewer()
        cdef dict shown = (yield from self.shown_among(self.positions))
        cdef Page page
        if self.includes:
            page = Page(self.hydrator, len(shown))
            page.items = list(shown.values())
            yield from add_includes(self, page)
            if page.lacks_includes:
                raise Unreadable(need.POST)
        self.reply = shown


cdef class BadgeRead(NotifiedRead):
    cdef public bytes unread
    cdef public set consulted
    cdef unsigned int types

    def __init__(self, str user_id not None, types):
        self.user_id = user_id
        for number in types:
            self.types |= 1 << number

    def build(self):
        self.needs.ask(need.VIEWER, self.user_id)
        if self.unread is None:
            self.needs.ask(need.UNREAD, self.user_id)
        yield
        if self.unread is None:
            self.unread = self.needs.require(need.UNREAD, self.user_id)
        self.take_viewer()
        self.hydrator.consulted = self.consulted

        cdef Span acts = acts_in(self.unread)
        cdef Py_ssize_t count = 0, start = 0, end
        cdef dict shown
        while count < MOST_UNREAD and start < acts.size:
            positions = []
            groups = max(MOST_UNREAD - count, LEAST_GROUPS_PER_ROUND)
            end = self.gather(acts, start, groups, positions)
            shown = (yield from self.shown_among(positions)) if positions else {}
            positions = self.behind_hidden(acts, start, end, shown)
            if positions:
                shown |= yield from self.shown_among(positions)
            count += self.count(acts, start, end, shown)
            start = end
        self.reply = min(count, MOST_UNREAD)

    cdef bint is_asked_for(self, Span acts, Py_ssize_t at) noexcept:
        return acts.data[at + TYPE_AT] <= LAST_TYPE and self.types >> acts.data[at + TYPE_AT] & 1

    cdef Py_ssize_t gather(self, Span acts, Py_ssize_t at, int groups, list positions) except -1:
        """Adds the first post of this many groups to `positions`, and returns where they end."""
        cdef uint64_t post
        while at < acts.size:
            if acts.data[at + BEGINS_AT] and self.is_asked_for(acts, at):
                if not groups:
                    break
                groups, post = groups - 1, read_u64(acts, at)
                if post:
                    positions.append(post)
            at += ACT_BYTES
        return at

    cdef list behind_hidden(self, Span acts, Py_ssize_t start, Py_ssize_t end, dict shown):
        """The other posts of the groups whose first post does not show."""
        cdef list positions = []
        cdef bint is_hidden = False
        cdef Py_ssize_t at
        for at in range(start, end, ACT_BYTES):
            if acts.data[at + BEGINS_AT]:
                is_hidden = self.is_asked_for(acts, at) and read_u64(acts, at) not in shown
            elif is_hidden:
                positions.append(read_u64(acts, at))
        return positions

    cdef int count(self, Span acts, Py_ssize_t start, Py_ssize_t end, dict shown) except -1:
        cdef int count = 0
        cdef bint is_counted = True
        cdef uint64_t post
        cdef Py_ssize_t at
        for at in range(start, end, ACT_BYTES):
            if self.is_asked_for(acts, at):
                is_counted &= not acts.data[at + BEGINS_AT]
                post = read_u64(acts, at)
                if not is_counted and (not post or post in shown):
                    count, is_counted = count + 1, True
        return count
