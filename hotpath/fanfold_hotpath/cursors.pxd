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
    # What the next page's refresh token builds on.
    cdef public RefreshCursor refresh
    # Read before the first page's sources. `refresh` moves up to it once nothing is missing.
    cdef public uint64_t watermark
    cdef public uint64_t below, late_below
    # A server that knows fewer celebrities than this could pass over their posts.
    cdef public uint32_t pull_set_size
    # Names the scroll's overflow.
    cdef public bytes nonce
    cdef public bint timeline_is_late
    # The authors whose outboxes are not late; None while no source is late.
    cdef public list named


@cython.final
cdef class RankedCursor(Cursor):
    cdef public PageCursor by_age
    # The order's name, how many of its entries have been gone through, and how many it has.
    cdef public bytes name
    cdef public Py_ssize_t given, length
    # The DegradedReason of all the scroll's pages, or 0.
    cdef public int trouble
    # The candidates that are older than where `by_age` goes on.
    cdef public list taken_early
