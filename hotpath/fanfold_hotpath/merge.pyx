"""Merges segments, newest first, and gives each position once.

What lies below a segment's floor is unknown, so a merge never passes the highest floor:

    timeline   90  70  40 | floor 40
    outbox     80  70  50  20 | floor 0
    merged     90  80  70  50  40            20 waits: the timeline may lack a 30
"""

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Malloc

from fanfold_hotpath.buffer cimport Buffer
from fanfold_hotpath.spans cimport (
    AUTHOR_BYTES, ENTRY_BYTES, FANFOLD_CHECKED, FLOOR_BYTES,
    holds, read_entry, read_u32, read_u64, span_of, take_number, take_span,
)

BOUNDS_CHECKED = bool(FANFOLD_CHECKED)


@cython.final
cdef class Merge:
    """The entries with `since <= position < below`."""

    def __cinit__(self, list segments not None, uint64_t below, uint64_t since):
        cdef Span entries
        cdef Py_ssize_t at
        self.segments, self.previous, self.floor = tuple(segments), below, since
        self.heap = <Head*>PyMem_Malloc((len(segments) + 1) * sizeof(Head))
        if self.heap == NULL:
            raise MemoryError()
        for segment in self.segments:
            entries = span_of(segment)
            self.floor = max(self.floor, take_number(&entries, FLOOR_BYTES))
            if entries.size % ENTRY_BYTES:
                raise ValueError("a segment is truncated")
            take_span(&entries, count_from(entries, below) * ENTRY_BYTES)
            if entries.size:
                self.heap[self.size] = Head(read_u64(entries, 0), entries)
                self.size += 1
        for at in range(self.size // 2 - 1, -1, -1):
            sift_down(self.heap, self.size, at)
        self.floor = min(self.floor, below)

    def __dealloc__(self):
        PyMem_Free(self.heap)

    cdef bint next(self, Entry* entry) noexcept:
        """False at the end."""
        cdef Head* top = self.heap
        while self.size and top.position >= self.floor:
            entry[0] = read_entry(top.entries, 0)
            top.entries = Span(top.entries.data + ENTRY_BYTES, top.entries.size - ENTRY_BYTES)
            if top.entries.size:
                top.position = read_u64(top.entries, 0)
            else:
                self.size -= 1
                top[0] = self.heap[self.size]
            sift_down(self.heap, self.size, 0)
            if entry.position < self.previous:
                self.previous = entry.position
                return True
        return False


cdef Py_ssize_t count_from(Span entries, uint64_t position) noexcept nogil:
    """How many entries are at this position or above it."""
    cdef Py_ssize_t low = 0, high = entries.size // ENTRY_BYTES, middle = 0
    # The first guess is the newest entry, where most merges start.
    while low < high:
        if read_u64(entries, middle * ENTRY_BYTES) < position:
            high = middle
        else:
            low = middle + 1
        middle = (low + high) // 2
    return low


cdef inline void sift_down(Head* heap, Py_ssize_t size, Py_ssize_t at) noexcept nogil:
    cdef Py_ssize_t child
    cdef Head moving = heap[at]
    while 2 * at + 1 < size:
        child = 2 * at + 1
        child += child + 1 < size and heap[child + 1].position > heap[child].position
        if heap[child].position <= moving.position:
            break
        heap[at] = heap[child]
        at = child
    heap[at] = moving


def merge(list segments, uint64_t below, uint64_t since, Py_ssize_t limit, except_by=()):
    """See merge.pyi."""
    cdef Merge merging = Merge(segments, below, since)
    cdef Buffer entries = Buffer(), floor = Buffer()
    cdef uint64_t reached = merging.floor
    cdef Entry entry
    while merging.next(&entry):
        if except_by and entry.author in except_by:
            continue
        if entries.size // ENTRY_BYTES >= limit:
            reached = entry.position + 1
            break
        entries.put_entry(entry)
    floor.put_number(reached, FLOOR_BYTES)
    return floor.finish() + entries.finish()


def intersect(bytes one not None, bytes other not None):
    """See merge.pyi."""
    if len(one) % AUTHOR_BYTES or len(other) % AUTHOR_BYTES:
        raise ValueError("the authors are truncated")
    if len(one) > len(other):
        one, other = other, one
    cdef Span few = span_of(one), many = span_of(other)
    cdef Py_ssize_t at
    for at in range(0, few.size, AUTHOR_BYTES):
        if holds(many, read_u32(few, at)):
            return True
    return False
