from libc.stdint cimport uint64_t

from fanfold_hotpath.builder cimport Read
from fanfold_hotpath.cursors cimport Cursor, PageCursor, RefreshCursor
from fanfold_hotpath.membership cimport Membership
from fanfold_hotpath.page cimport Page
from fanfold_hotpath.segments cimport Source
from fanfold_hotpath.sources cimport Sources
from fanfold_hotpath.viewer cimport Viewer


cdef class HomeRead(Read):
    cdef readonly str user_id
    cdef str page_token, refresh_token
    # Unless this is None, the finished page goes to the server to have ads added.
    cdef public object ads
    # None for the user's home feed, and empty for all public posts.
    cdef public str feed_id
    cdef public str start_post_id
    # What the tokens are bound to, besides the reader: the feed and the filter.
    cdef tuple scope

    # The cursor from the request's refresh token, and the position where the refresh stops: the
    # token's watermark, or lower if back-dated posts have arrived since.
    cdef RefreshCursor seen
    cdef uint64_t since
    cdef PageCursor cursor
    cdef Page page

    # What `gather` finds.
    cdef Viewer viewer
    cdef bytes newest_reactions
    cdef Membership membership
    # Or the one source of a feed that has no timeline. None if the first page must go without it.
    cdef Source timeline
    cdef list outboxes, late_celebrities

    cdef int free_state(self) except -1
    cdef int open(self, Cursor cursor, str purpose) except -1
    cdef int open_refresh_token(self) except -1
    cdef int note_given(self, list items) except -1
    cdef Page new_page(self, kind)
    cdef Sources first_sources(self)
    cdef bytes splice(self, Cursor cursor, str purpose, bint has_more, int trouble)
