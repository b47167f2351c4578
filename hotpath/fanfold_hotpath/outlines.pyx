"""Keeps what ranking needs of older posts, so that a ranked page need not fetch all 500 candidates.

A post's *outline* is its header and its counts, with no content. It is much smaller, and is
kept for longer, since an old post's engagement moves slowly: for a sixtieth of the post's age, up
to 12 times the LRU's lifetime. An outline is only ever scored. What is shown is the post itself.
"""

cimport cython
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.string cimport memcpy

from fanfold_hotpath.posts cimport decode_outline

cdef enum:
    # A position can be in any slot of one group.
    GROUP_SLOTS = 4
    AGE_PER_LIFETIME = 60
    MAX_LIFETIMES = 12
    SEQUENCE_BITS = 20


@cython.final
cdef class Outlines:
    def __cinit__(self, Py_ssize_t size_bytes, double shortest_seconds):
        self.groups = size_bytes // (GROUP_SLOTS * sizeof(Outline))
        self.shortest_seconds = shortest_seconds

    def __dealloc__(self):
        PyMem_Free(self.slots)

    cdef CachedPost get(self, uint64_t position, double now):
        cdef Outline* slot = self.find(position)
        if slot == NULL or slot.expires_at <= now:
            return None
        return decode_outline(position, (<char*>slot.value)[:LONGEST_OUTLINE_BYTES])

    cdef int keep(self, uint64_t position, CachedPost post, uint64_t newest, double now) except -1:
        """Stores the post's outline. `newest` is a recent position, used to tell the post's age."""
        cdef double age_seconds = ((max(newest, position) - position) >> SEQUENCE_BITS) / 1000.0
        cdef double seconds = min(
            age_seconds / AGE_PER_LIFETIME, MAX_LIFETIMES * self.shortest_seconds
        )
        if seconds <= self.shortest_seconds or not (self.groups and can_be_outlined(post)):
            return 0
        if self.slots == NULL:
            self.slots = <Outline*>PyMem_Calloc(self.groups * GROUP_SLOTS, sizeof(Outline))
            if self.slots == NULL:
                raise MemoryError()
        cdef Outline* group = self.group_of(position)
        cdef Outline* slot = self.find(position)
        cdef int at
        if slot == NULL:
            slot = group
            for at in range(1, GROUP_SLOTS):
                if group[at].expires_at < slot.expires_at:
                    slot = group + at
        slot.position, slot.expires_at = position, now + seconds
        write(slot, post)

    cdef void revise(self, uint64_t position, CachedPost post) noexcept:
        """Updates a stored outline at once when this process sees a newer version of the post."""
        cdef Outline* slot = self.find(position)
        if slot == NULL:
            return
        if can_be_outlined(post):
            write(slot, post)
        else:
            slot.position, slot.expires_at = 0, 0

    cdef void clear(self) noexcept:
        PyMem_Free(self.slots)
        self.slots = NULL

    cdef Outline* group_of(self, uint64_t position) noexcept:
        # Fibonacci hashing, scaled to the number of groups.
        cdef uint64_t mixed = ((position ^ position >> SEQUENCE_BITS) * 0x9E3779B97F4A7C15ULL) >> 32
        return self.slots + (mixed * self.groups >> 32) * GROUP_SLOTS

    cdef Outline* find(self, uint64_t position) noexcept:
        if self.slots == NULL or not position:
            return NULL
        cdef Outline* group = self.group_of(position)
        cdef int at
        for at in range(GROUP_SLOTS):
            if group[at].position == position:
                return group + at
        return NULL


cdef inline bint can_be_outlined(CachedPost post) noexcept:
    """A post that may be hidden gets no outline: a stale one would keep it out of a scroll.

    Nor does one with an audience, which would not fit.
    """
    return not (
        post.header.is_deleted
        or post.header.author_is_private
        or post.header.root_is_private
        or post.header.expire_ms | post.header.moderation | post.header.author_moderation
        or post.header.audience.size
        or post.header.root_audience.size
    )


cdef inline void write(Outline* slot, CachedPost post) noexcept:
    memcpy(slot.value, <const char*>post.value, min(post.size, sizeof(slot.value)))
