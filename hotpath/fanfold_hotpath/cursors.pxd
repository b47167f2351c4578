cimport cython
from libc.stdint cimport uint32_t, uint64_t

from fanfold_hotpath.buffer cimport Buffer
from fanfold_hotpath.spans cimport Span


cdef class Cursor:
    cdef int write(self, Buffer out) except -1
    cdef int read(self, Span* rest) except -1
    cpdef bytes encode(self)
    cpdef Cursor decode(self, bytes payload)


@cython.final
cdef class RefreshCursor(Cursor):
    cdef public uint64_t watermark
    # The newest position that did not fit in `delivered`, or 0.
    cdef public uint64_t forgotten
    # The positions from the watermark up that the client has, newest first. A back-dated post is
    # listed by its arrival.
    cdef public list delivered
    # The posts that were last shown as reposts, in the order shown.
    cdef public list reposted

    cdef RefreshCursor copy(self)
    cdef bint owes(self, uint64_t position, uint64_t arrival) except -1
    cdef int advance_to(self, uint64_t watermark) except -1
    cdef int rewind_to(self, uint64_t watermark) except -1
    cdef int add(self, list fresh, Py_ssize_t cap) except -1


@cython.final
cdef class PageCursor(Cursor):
    # The refresh cursor so far. Each page adds its posts to it, and returns it as the refresh
    # token.
    cdef public RefreshCursor refresh
    # The watermark from before the first page read its sources. `refresh` advances to it once no
    # source is missing.
    cdef public uint64_t watermark
    cdef public uint64_t below, late_below
    # A server that knows fewer celebrities than this must catch up, or it could miss their posts.
    cdef public uint32_t pull_set_size
    # A random name for the scroll's overflow in Redis.
    cdef public bytes nonce
    cdef public bint timeline_is_late
    # The authors whose outboxes the first page read. None if no source is late.
    cdef public list named
    # The first page's posts that a late source may have too.
    cdef public list given


@cython.final
cdef class RankedCursor(Cursor):
    cdef public PageCursor by_age
    # The order's name in Redis, how many of its entries pages have used up, and how many it has.
    cdef public bytes name
    cdef public Py_ssize_t given, length
    # A DegradedReason that applies to every page of the scroll, or 0.
    cdef public int trouble
    # Candidates from below the position where `by_age` resumes. Pages by age must skip them.
    cdef public list taken_early
