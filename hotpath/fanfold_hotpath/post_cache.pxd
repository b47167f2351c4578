cimport cython
from cpython.ref cimport PyObject
from libc.stdint cimport uint32_t, uint64_t

from fanfold_hotpath.outlines cimport Outlines
from fanfold_hotpath.posts cimport CachedPost
from fanfold_hotpath.user_cache cimport UserCache


cdef struct Slot:
    uint64_t position
    # A CachedPost, whose reference the slot owns. NULL in an empty slot.
    PyObject* post
    double expires_at, counted_since
    uint32_t reads
    # How many times its position is in the queue.
    uint32_t queued
    bint is_hot


@cython.final
cdef class PostCache:
    # A hash table with linear probing. Its size is a power of two, and it is never over half full.
    cdef Slot* slots
    cdef uint64_t mask, count
    # The position of each put, oldest first.
    cdef object queue
    cdef Outlines outlines
    cdef readonly UserCache users
    cdef double lifetime_seconds, hot_rate
    cdef Py_ssize_t free_bytes
    cdef readonly unsigned long long hits, misses

    cpdef CachedPost get(self, uint64_t position, double now)
    cpdef CachedPost put(self, uint64_t position, CachedPost post, double asked_at)
    cdef int find_words(self, uint64_t position, CachedPost post) except -1
    cdef void prefetch(self, uint64_t position) noexcept
    cdef Slot* slot_for(self, uint64_t position) noexcept
    cdef int resize(self, uint64_t size) except -1
    cdef int evict_oldest(self) except -1
    cdef void hold(self, Slot* slot, CachedPost post) noexcept
