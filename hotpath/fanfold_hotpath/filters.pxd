cimport cython

from fanfold_hotpath.posts cimport CachedPost


@cython.final
cdef class Filter:
    cdef frozenset labels, excluded_labels
    cdef bint exclude_replies, exclude_reposts, only_media
    # The same for two filters that pass the same posts. Tokens are bound to it.
    cdef readonly str name

    cdef Filter for_includes(self)
    cdef bint passes(self, CachedPost post) except -1
    cdef bint passes_original(self, CachedPost post, CachedPost original) except -1
    cdef bint passes_content(self, CachedPost post) except -1
