cimport cython
from libc.stdint cimport uint32_t, uint64_t

from fanfold_hotpath.builder cimport Builder
from fanfold_hotpath.cursors cimport RefreshCursor
from fanfold_hotpath.filters cimport Filter
from fanfold_hotpath.membership cimport Membership
from fanfold_hotpath.needs cimport Needs
from fanfold_hotpath.posts cimport CachedPost, Header
from fanfold_hotpath.rules cimport Surface
from fanfold_hotpath.spans cimport Entry, Span
from fanfold_hotpath.viewer cimport Viewer


# An entry on its way to a page.
@cython.final
@cython.no_gc
cdef class Item:
    cdef Entry entry
    # The position of its post. That is the entry's own, except in a collection.
    cdef uint64_t post_position
    # The ID of the feed that brought it to a home feed, if its author did not.
    cdef Span via
    # None until they are loaded. `original` stays None on a quote that is shown without it.
    cdef readonly CachedPost post, original
    cdef int verdict
    cdef bint is_catching_up
    # On a repost: all the reposts that were collapsed into this item, starting with its own.
    cdef list reposts
    # The kind of the reader's reaction, and the item's framed `explanation`, or None.
    cdef bytes reaction, explanation
    # What includes.pyx adds, or None.
    cdef readonly CachedPost parent, quoted
    cdef readonly list replies
    # In a thread, where an item with no post is a placeholder.
    cdef uint32_t depth
    cdef bint is_hidden_reply

    cdef CachedPost subject(self)
    cdef uint64_t arrival(self) except? 0


@cython.final
cdef class Hydrator:
    cdef Builder builder
    cdef Needs needs
    cdef Viewer viewer
    cdef Surface surface
    # None where every entry belongs: on a profile, among replies, and by ID.
    cdef Membership membership
    cdef Filter filter
    # The posts that were fetched for this read, by position. None for one that could not be read.
    cdef dict fetched
    cdef list missing
    # Recent changes to accounts, which overrule what cached posts say of their authors. Or None.
    cdef object privacy, moderation
    cdef bint shows_hidden_replies
    # If set, a post's outline will do in place of the post. It can be scored, but not shown.
    cdef bint takes_outlines
    # In a refresh, what the client has been given. Otherwise None.
    cdef RefreshCursor seen
    # If it is not None, this collects the authors on whose accounts the verdicts depend.
    cdef set consulted

    cdef list items_of(self, Span entries)
    cdef object hydrate_at(self, list positions)
    cdef int learn_changes(self) except -1
    cdef int judge(self, Item item) except -1
    cdef CachedPost find(self, uint64_t position)
    cdef int update(self, Header* header) except -1
