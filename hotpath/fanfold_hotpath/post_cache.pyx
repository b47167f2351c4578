"""The in-process LRU of posts, which also notices the hot ones."""

cimport cython
from cpython.dict cimport PyDict_GetItemWithError
from cpython.ref cimport PyObject

from fanfold_hotpath.posts cimport DELETED

from collections import OrderedDict

cdef enum:
    # What a post costs besides its value: its two objects, its keys, and its place in the dict.
    OVERHEAD_BYTES = 450

cdef double SHORTEST_RATE_WINDOW_SECONDS = 1


@cython.final
@cython.no_gc
cdef class Slot:
    cdef CachedPost post
    cdef double expires_at, counted_since
    cdef Py_ssize_t reads
    cdef bint is_hot


cdef inline Slot slot_of(slots, position):
    # An OrderedDict is a dict, and reading it as one spares a method call.
    cdef PyObject* found = PyDict_GetItemWithError(slots, position)
    return <Slot>found if found else None


cdef inline Py_ssize_t size_of(Slot slot):
    return len(slot.post.value) + OVERHEAD_BYTES


@cython.final
cdef class PostCache:
    """Reads do not reorder it: a post that is still in use moves up when it is fetched again."""

    def __cinit__(self, Py_ssize_t size_bytes, double lifetime_seconds, double hot_rate):
        self.slots, self.free_bytes = OrderedDict(), size_bytes
        self.lifetime_seconds, self.hot_rate = lifetime_seconds, hot_rate

    cpdef CachedPost get(self, position, double now):
        cdef Slot slot = slot_of(self.slots, position)
        if slot is not None:
            slot.reads += 1
            if slot.expires_at > now:
                self.hits += 1
                return slot.post
        self.misses += 1
        return None

    cpdef CachedPost put(self, position, CachedPost post, double asked_at):
        if post is None:
            raise TypeError("expected a post")
        cdef Slot slot = slot_of(self.slots, position)
        if slot is None:
            self.slots[position] = slot = Slot.__new__(Slot)
            slot.post, slot.reads, slot.counted_since = post, 1, asked_at
        else:
            self.slots.move_to_end(position)
            # A tombstone's life is not renewed, since the post may have been brought back.
            if slot.post is DELETED and post is not DELETED and slot.expires_at > asked_at:
                return DELETED
            self.free_bytes += size_of(slot)
            if post is DELETED or post.revision >= slot.post.revision:
                slot.post = post
        slot.expires_at = asked_at + self.lifetime_seconds
        self.free_bytes -= size_of(slot)
        while self.free_bytes < 0 and self.slots:
            self.free_bytes += size_of(self.slots.popitem(False)[1])
        return slot.post

    def put_all(self, dict posts not None, double asked_at):
        return {position: self.put(position, post, asked_at) for position, post in posts.items()}

    def hot_among(self, positions, double now):
        return {at for at in positions if is_hot(slot_of(self.slots, at), self.hot_rate, now)}

    def drop(self, position):
        slot = self.slots.pop(position, None)
        if slot is not None:
            self.free_bytes += size_of(slot)

    def clear(self):
        for position in list(self.slots):
            self.drop(position)


cdef bint is_hot(Slot slot, double hot_rate, double now):
    """Judged when the post must be fetched again, from its reads since it was last judged."""
    if slot is None:
        return False
    cdef double seconds = now - slot.counted_since
    if seconds < SHORTEST_RATE_WINDOW_SECONDS:
        slot.is_hot |= slot.reads >= hot_rate * SHORTEST_RATE_WINDOW_SECONDS
    else:
        slot.is_hot = slot.reads >= hot_rate * seconds
        slot.reads, slot.counted_since = 0, now
    return slot.is_hot
