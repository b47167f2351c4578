cimport cython
from libc.stdint cimport uint64_t

from fanfold_hotpath.spans cimport Entry, Span


# The unread entries of one segment, and the position of the first of them.
cdef struct Head:
    uint64_t position
    Span entries


@cython.final
cdef class Merge:
    # The heads point into these.
    cdef tuple segments
    cdef Head* heap
    cdef Py_ssize_t size
    cdef uint64_t previous
    # The merge ends here: at `since`, or at the highest floor if that comes first.
    cdef uint64_t floor

    cdef bint next(self, Entry* entry) noexcept


cdef Py_ssize_t count_from(Span entries, uint64_t position) noexcept nogil
