# Reads a post's audience, as a cached post holds it. It is empty for a public post that has no
# mentions, and has never been in a group.
#
#     | kind: 1 | how many feeds: 1 | each feed: 4, its owner if it is private: 4 | mentioned: 4 ... |
#
# The feeds are in the order of the post's `feed_ids`, and the mentioned users ascend.

from libc.stdint cimport uint32_t

from fanfold_hotpath.spans cimport Span, read_u32, take_number, take_span

cdef enum:
    # These are the numbers of feed.proto's Audience.
    PUBLIC = 1
    FOLLOWERS = 2
    FEEDS = 3

    FEED_BYTES = 8

cdef extern from "stdint.h":
    # In place of the owner, for a topic of a private group's post. Such a topic adds no readers.
    const uint32_t NOBODY "UINT32_MAX"


cdef inline Span take_audience(Span* rest) except *:
    """It is stored after its length."""
    cdef Span audience = take_span(rest, take_number(rest, 2))
    cdef Span inside = audience
    if audience.size:
        if not PUBLIC <= <int>take_number(&inside, 1) <= FEEDS:
            raise ValueError("the audience is of no kind")
        take_span(&inside, FEED_BYTES * take_number(&inside, 1))
        if inside.size % 4:
            raise ValueError("the audience is truncated")
    return audience


cdef inline int kind_of(Span audience) noexcept nogil:
    return audience.data[0] if audience.size else PUBLIC


cdef inline int feed_count(Span audience) noexcept nogil:
    return audience.data[1] if audience.size else 0


cdef inline uint32_t feed_at(Span audience, int index) noexcept nogil:
    return read_u32(audience, 2 + FEED_BYTES * index)


cdef inline uint32_t private_owner_at(Span audience, int index) noexcept nogil:
    """0 for a public feed."""
    return read_u32(audience, 6 + FEED_BYTES * index)


cdef inline Span mentioned_in(Span audience) noexcept nogil:
    cdef Py_ssize_t start = 2 + FEED_BYTES * feed_count(audience) if audience.size else 0
    return Span(audience.data + start, audience.size - start)
