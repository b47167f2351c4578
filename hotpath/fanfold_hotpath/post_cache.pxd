cimport cython

from fanfold_hotpath.posts cimport CachedPost


@cython.final
cdef class PostCache:
    cdef object slots
    cdef double lifetime_seconds, hot_rate
    cdef Py_ssize_t free_bytes
    cdef readonly unsigned long long hits, misses

    cpdef CachedPost get(self, position, double now)
    cpdef CachedPost put(self, position, CachedPost post, double asked_at)
