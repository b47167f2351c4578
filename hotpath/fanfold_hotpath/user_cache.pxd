cimport cython
from libc.stdint cimport uint32_t, uint64_t

from fanfold_hotpath.spans cimport Span


@cython.final
@cython.no_gc
cdef class CachedUser:
    # 0 for a user who is unknown or deleted.
    cdef readonly uint32_t number
    cdef bint is_private
    cdef uint64_t moderation
    # It points into the value.
    cdef Span message
    cdef readonly bytes value
    # When the fetch that brought it began.
    cdef double asked_at


@cython.final
cdef class UserCache:
    cdef dict users
    cdef double lifetime_seconds
    cdef Py_ssize_t size_bytes, free_bytes

    cdef CachedUser get(self, str user_id, double now)
    cdef int hold(self, str user_id, CachedUser user, double asked_at) except -1
