cimport cython
from libc.stdint cimport uint32_t, uint64_t

from fanfold_hotpath.spans cimport Span


cdef enum:
    # From the start of a cached post to the end of its counts.
    LONGEST_OUTLINE_BYTES = 62


# What the rules know of a post.
cdef struct Header:
    uint32_t author
    # On a reply, the nearest other author above it in its thread, or 0.
    uint32_t replies_to
    # On a reply, the author of the thread's first post. 0 if that is the reply's own author.
    uint32_t root_author
    # The author of what it reposts or quotes, or 0.
    uint32_t original_author
    bint author_is_private
    bint root_is_private
    bint is_deleted
    # The author of its thread's first post has hidden it.
    bint is_hidden_reply
    # In Unix milliseconds, or 0.
    uint64_t expire_ms
    # See moderation.pxd. The rules are given only the states that are in force.
    uint64_t moderation, author_moderation
    # Its own, and that of its thread's first post: see audiences.pxd.
    Span audience, root_audience
    # The Post. An outline has none.
    Span message
    # Empty until a reader with muted keywords meets the post: see PostCache.find_words.
    Span words


@cython.final
@cython.no_gc
cdef class CachedPost:
    cdef Header header
    # The position of what it reposts or quotes, or 0.
    cdef readonly uint64_t original
    # The position of the post that the reader sees: its own or, for a repost, the original's.
    cdef readonly uint64_t subject
    # For a back-dated post, the position of the write that created it. Otherwise 0.
    cdef uint64_t arrival
    # On a reply, the positions of its parent and its thread's first post. An outline has neither.
    cdef uint64_t parent, root
    cdef readonly uint32_t revision
    cdef readonly bint is_repost, is_pulled
    # True if only the header and counts are here, with no content: see outlines.pyx.
    cdef bint is_outline
    # The value's size. The spans point into the value.
    cdef uint32_t size
    cdef Span author_id, item, counts, app_features
    cdef readonly bytes value
    # What `header.words` points into, or None.
    cdef bytes words


cdef CachedPost DELETED

cdef CachedPost decode_outline(uint64_t position, bytes value)
