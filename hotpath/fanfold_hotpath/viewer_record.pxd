cimport cython
from libc.stdint cimport uint32_t

from fanfold_hotpath.spans cimport Span


@cython.final
cdef class ViewerRecord:
    cdef readonly str user_id
    # 0 for a reader who is unknown or deleted.
    cdef readonly uint32_t number
    cdef public Py_ssize_t pull_set_size
    cdef public list celebrities
    cdef readonly bint has_filter, lists_hidden, follows_groups, has_timed_mutes
    # The spans point into the value.
    cdef bytes value
    cdef Span muted_authors, hidden_codes, no_reposts, requested, keywords, follows
    # Decoded on first use.
    cdef object bloom

    cpdef bint may_follow(self, uint32_t author) except -1
