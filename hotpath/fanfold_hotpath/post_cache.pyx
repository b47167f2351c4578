"""The in-process LRU of posts, which also notices the hot ones.

    slots   | 17: post | empty | 42: post | 9: post | ...      found by a hash of the position
    queue   9  17  9  42                                       a post leaves with its last mention

Reads do not reorder it: a post that is still in use joins the queue again when it is fetched again.
It is not a dict, since a look-up in a large dict takes five CPU cache misses, and here only two.
"""

cimport cython
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from cpython.ref cimport Py_INCREF, Py_XDECREF

from fanfold_hotpath.keywords cimport words_in_post
from fanfold_hotpath.posts cimport DELETED
from fanfold_hotpath.spans cimport prefetch, span_of

from collections import deque

cdef enum:
    FIRST_SLOTS = 64
    # A post's memory besides its value (two objects and three slots), and that of a queue entry.
    POST_BYTES = 460
    QUEUED_BYTES = 40

cdef double SHORTEST_RATE_WINDOW_SECONDS = 1


@cython.final
cdef class PostCache:
    def __cinit__(self, Py_ssize_t size_bytes, double lifetime_seconds, double hot_rate):
        self.queue, self.free_bytes = deque(), size_bytes
        self.lifetime_seconds, self.hot_rate = lifetime_seconds, hot_rate
        self.outlines = Outlines(size_bytes // 2, lifetime_seconds)
        self.users = UserCache(size_bytes // 4, lifetime_seconds)
        self.resize(FIRST_SLOTS)

    def __dealloc__(self):
        cdef uint64_t at
        if self.slots:
            for at in range(self.mask + 1):
                Py_XDECREF(self.slots[at].post)
            PyMem_Free(self.slots)

    cpdef CachedPost get(self, uint64_t position, double now):
        cdef Slot* slot = self.slot_for(position)
        if slot.post:
            slot.reads += 1
            if slot.expires_at > now:
                self.hits += 1
                return <CachedPost>slot.post
        self.misses += 1
        return None

    cpdef CachedPost put(self, uint64_t position, CachedPost post, double asked_at):
        if post is None:
            raise TypeError("expected a post")
        if 2 * self.count > self.mask:
            self.resize(2 * (self.mask + 1))
        self.queue.append(position)
        cdef Slot* slot = self.slot_for(position)
        if not slot.post:
            slot[0] = Slot(position, NULL, 0, asked_at, 1, 0, False)
            self.count += 1
        slot.queued += 1
        self.free_bytes -= QUEUED_BYTES

        cdef CachedPost cached = <CachedPost>slot.post if slot.post else post
        if cached is DELETED and post is not DELETED and slot.expires_at > asked_at:
            # A tombstone's life is not renewed, since the post may have been brought back.
            post = DELETED
        else:
            post = post if post is DELETED or post.revision >= cached.revision else cached
            slot.expires_at = asked_at + self.lifetime_seconds
            self.hold(slot, post)
        self.outlines.revise(position, post)
        while self.free_bytes < 0 and self.count:
            self.evict_oldest()
        return post

    def put_all(self, dict posts not None, double asked_at):
        return {position: self.put(position, post, asked_at) for position, post in posts.items()}

    def hot_among(self, positions, double now):
        return {at for at in positions if is_hot(self.slot_for(at), self.hot_rate, now)}

    def drop(self, uint64_t position):
        """Forgets the post. Its slot keeps an expired tombstone, which any later `put` replaces."""
        self.outlines.revise(position, DELETED)
        cdef Slot* slot = self.slot_for(position)
        if slot.post:
            slot.expires_at = -1e300
            self.hold(slot, DELETED)

    def clear(self):
        self.outlines.clear()
        self.users.clear()
        while self.count:
            self.evict_oldest()

    cdef int find_words(self, uint64_t position, CachedPost post) except -1:
        """Cuts the post into words, once for all the readers who mute keywords."""
        if post.words is None:
            post.words = words_in_post(post.header.message)
            post.header.words = span_of(post.words)
            if self.slot_for(position).post == <PyObject*>post:
                self.free_bytes -= post.header.words.size

    cdef void prefetch(self, uint64_t position) noexcept:
        prefetch(&self.slots[hash_of(position) & self.mask])

    cdef Slot* slot_for(self, uint64_t position) noexcept:
        """The slot that has the position, or else the empty one where it belongs."""
        cdef uint64_t at = hash_of(position) & self.mask
        while self.slots[at].post and self.slots[at].position != position:
            at = (at + 1) & self.mask
        return &self.slots[at]

    cdef int resize(self, uint64_t size) except -1:
        cdef Slot* old = self.slots
        cdef Slot* new = <Slot*>PyMem_Calloc(size, sizeof(Slot))
        cdef uint64_t at, old_size = self.mask + 1 if old else 0
        if not new:
            raise MemoryError()
        self.slots, self.mask = new, size - 1
        for at in range(old_size):
            if old[at].post:
                self.slot_for(old[at].position)[0] = old[at]
        PyMem_Free(old)

    cdef int evict_oldest(self) except -1:
        cdef Slot* slot = self.slot_for(self.queue.popleft())
        self.free_bytes += QUEUED_BYTES
        slot.queued -= 1
        if slot.queued:
            return 0
        self.hold(slot, None)
        self.count -= 1
        # A search stops at an empty slot, so the entries that follow this one must be inserted
        # again.
        cdef uint64_t at = (slot - self.slots + 1) & self.mask
        cdef Slot moving
        while self.slots[at].post:
            moving = self.slots[at]
            self.slots[at].post = NULL
            self.slot_for(moving.position)[0] = moving
            at = (at + 1) & self.mask

    cdef void hold(self, Slot* slot, CachedPost post) noexcept:
        """Replaces the slot's post. None empties it."""
        cdef PyObject* old = slot.post
        slot.post = NULL
        if post is not None:
            Py_INCREF(post)
            slot.post = <PyObject*>post
            self.free_bytes -= bytes_held(post)
        if old:
            self.free_bytes += bytes_held(<CachedPost>old)
            Py_XDECREF(old)


cdef inline Py_ssize_t bytes_held(CachedPost post) noexcept:
    return post.size + post.header.words.size + POST_BYTES


cdef inline uint64_t hash_of(uint64_t position) noexcept:
    # Fibonacci hashing. A position's low bits are nearly always 0, so the high ones are mixed in.
    return ((position ^ position >> 20) * 0x9E3779B97F4A7C15ULL) >> 32


cdef bint is_hot(Slot* slot, double hot_rate, double now) noexcept:
    """Called when the post must be fetched again. Goes by its read rate since the last call."""
    if not slot.post:
        return False
    cdef double seconds = now - slot.counted_since
    if seconds < SHORTEST_RATE_WINDOW_SECONDS:
        slot.is_hot |= slot.reads >= hot_rate * SHORTEST_RATE_WINDOW_SECONDS
    else:
        slot.is_hot = slot.reads >= hot_rate * seconds
        slot.reads, slot.counted_since = 0, now
    return slot.is_hot
