cimport cython
from libc.stdint cimport uint32_t, uint64_t

from fanfold_hotpath.spans cimport Span


# What the rules know of a post.
cdef struct Header:
    uint32_t author
    # The other author whom it replies to, or 0.
    uint32_t replies_to
    # The author of what it reposts or quotes, or 0.
    uint32_t original_author
    bint author_is_private
    bint is_deleted


@cython.final
@cython.no_gc
cdef class CachedPost:
    cdef Header header
    # The position of what it reposts or quotes, or 0.
    cdef readonly uint64_t original
    # The position of the post that the reader sees: its own or, for a repost, the original's.
    cdef readonly uint64_t subject
    cdef readonly uint32_t revision
    cdef readonly bint is_repost, is_pulled
    # The value's size. The spans point into the value.
    cdef uint32_t size
    cdef Span message, author_id, item, counts, app_features
    cdef readonly bytes value


cdef CachedPost DELETED
