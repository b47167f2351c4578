cimport cython
from libc.stdint cimport uint64_t

from fanfold_hotpath.posts cimport LONGEST_OUTLINE_BYTES, CachedPost


cdef struct Outline:
    # 0 in an empty slot.
    uint64_t position
    double expires_at
    unsigned char value[LONGEST_OUTLINE_BYTES]


@cython.final
cdef class Outlines:
    # NULL until the first outline is stored, so a process that ranks nothing uses no memory.
    cdef Outline* slots
    cdef uint64_t groups
    cdef double shortest_seconds

    cdef CachedPost get(self, uint64_t position, double now)
    cdef int keep(self, uint64_t position, CachedPost post, uint64_t newest, double now) except -1
    cdef void revise(self, uint64_t position, CachedPost post) noexcept
    cdef void clear(self) noexcept
    cdef Outline* group_of(self, uint64_t position) noexcept
    cdef Outline* find(self, uint64_t position) noexcept
