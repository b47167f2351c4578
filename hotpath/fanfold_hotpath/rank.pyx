"""Scores feed entries, and sorts them best first.

A score is a sum of points, and a point is worth one half-life of age. So it is the logarithm of a
product of factors, which does not underflow however old a post is.

All buffers are big-endian. The counts are of distinct people, other than the author:

    affinities   | author: 4, affinity: float 4, is a close friend: 4 | ...   by ascending author
    seen         | position: 8 | ...                                          ascending
    counts       | reactions, replies, reposts, and those three of the first hour: 4 each |
"""

from libc.math cimport copysign, fabs, isfinite, log2
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy

from fanfold_hotpath.hydrate cimport Item
from fanfold_hotpath.posts cimport CachedPost
from fanfold_hotpath.spans cimport ENTRY_LIMIT, Span, read_u32, read_u64, span_of

cdef enum:
    AFFINITY_BYTES = 12
    POSITION_BYTES = 8
    COUNTERS = 3
    COUNTS_BYTES = 24
    SEQUENCE_BITS = 20

MAX_ENTRIES = ENTRY_LIMIT


cdef struct Points:
    double recency, engagement, affinity, close_friend, seen


cdef struct Scored:
    double score
    uint64_t position
    Py_ssize_t index


cdef inline Scored scored_by(Points it, uint64_t position, Py_ssize_t index) noexcept nogil:
    return Scored(
        it.recency + it.engagement + it.affinity + it.close_friend + it.seen, position, index
    )


cdef inline bint is_better(Scored* one, Scored* other) noexcept nogil:
    return one.score > other.score or (one.score == other.score and one.position > other.position)


cdef void sort(Scored* scored, Scored* spare, Py_ssize_t count) noexcept nogil:
    """A stable merge sort. Candidates come nearly in order, which qsort gains nothing from."""
    if count < 2:
        return
    cdef Py_ssize_t half = count // 2, left = 0, right = half, to = 0
    sort(scored, spare, half)
    sort(scored + half, spare, count - half)
    if not is_better(&scored[half], &scored[half - 1]):
        return
    memcpy(spare, scored, half * sizeof(Scored))
    while left < half:
        if right < count and is_better(&scored[right], &spare[left]):
            scored[to] = scored[right]
            right += 1
        else:
            scored[to] = spare[left]
            left += 1
        to += 1


cdef inline double read_float(Span span, Py_ssize_t at) noexcept nogil:
    """Anything but a finite number reads as 0, since a NaN would leave the sort with no order."""
    cdef uint32_t bits = read_u32(span, at)
    cdef float value
    memcpy(&value, &bits, 4)
    return value if isfinite(value) else 0


cdef inline Py_ssize_t find(Span rows, Py_ssize_t width, uint64_t key) noexcept nogil:
    """The offset of the row that starts with this author or position, or -1."""
    cdef Py_ssize_t low = 0, count = rows.size // width, half
    if count == 0:
        return -1
    while count > 1:
        half = count // 2
        low += half if key_at(rows, width, low + half) <= key else 0
        count -= half
    return low * width if key_at(rows, width, low) == key else -1


cdef inline uint64_t key_at(Span rows, Py_ssize_t width, Py_ssize_t row) noexcept nogil:
    return read_u64(rows, row * width) if width == POSITION_BYTES else read_u32(rows, row * width)


cdef class Scorer:
    """See rank.pyi."""

    cdef bytes affinities, seen
    cdef double now_ms, half_life_ms, engagement_weight, late_share
    cdef double affinity_weight, close_friend_boost, seen_penalty
    cdef double worths[COUNTERS]

    def __cinit__(self, bytes affinities not None, bytes seen not None, double now_ms, weights):
        if len(affinities) % AFFINITY_BYTES or len(seen) % POSITION_BYTES:
            raise ValueError("the signals are truncated")
        self.affinities, self.seen, self.now_ms = affinities, seen, now_ms
        (
            self.half_life_ms, self.engagement_weight,
            self.worths[0], self.worths[1], self.worths[2], self.late_share,
            self.affinity_weight, self.close_friend_boost, self.seen_penalty,
        ) = weights

    def affinity_for(self, uint32_t author):
        cdef Span rows = span_of(self.affinities)
        cdef Py_ssize_t at = find(rows, AFFINITY_BYTES, author)
        return (0.0, False) if at < 0 else (read_float(rows, at + 4), read_u32(rows, at + 8) != 0)

    def has_seen(self, uint64_t position):
        return find(span_of(self.seen), POSITION_BYTES, position) >= 0

    def points(self, uint64_t position, uint32_t author, uint64_t subject, bytes counts not None):
        cdef Points it = self._points(position, author, subject, span_of(counts))
        return it.recency, it.engagement, it.affinity, it.close_friend, it.seen

    def best_first(self, list items not None):
        """See rank.pyi."""
        cdef Scored scored[ENTRY_LIMIT]
        cdef Scored spare[ENTRY_LIMIT]
        cdef Py_ssize_t index
        cdef CachedPost shown
        cdef Item item
        if len(items) > ENTRY_LIMIT:
            raise ValueError(f"the items are more than {ENTRY_LIMIT}")
        for index, item in enumerate(items):
            shown = item.original if item.post.is_repost else item.post
            points = self._points(
                item.post_position, item.post.header.author, shown.subject, shown.counts
            )
            scored[index] = scored_by(points, item.entry.position, index)
        sort(scored, spare, len(items))
        return [items[scored[index].index] for index in range(len(items))]

    cdef Points _points(
        self, uint64_t position, uint32_t author, uint64_t subject, Span counts
    ) except *:
        cdef Points it = Points(0, 0, 0, 0, 0)
        cdef Span rows = span_of(self.affinities)
        cdef Py_ssize_t at = find(rows, AFFINITY_BYTES, author)
        cdef double affinity
        it.recency = (<double>(position >> SEQUENCE_BITS) - self.now_ms) / self.half_life_ms
        if counts.size:
            it.engagement = self.engagement_weight * log2(1 + self._engagement(counts))
        if at >= 0:
            affinity = read_float(rows, at + 4)
            it.affinity = self.affinity_weight * copysign(log2(1 + fabs(affinity)), affinity)
            it.close_friend = self.close_friend_boost if read_u32(rows, at + 8) else 0
        if find(span_of(self.seen), POSITION_BYTES, subject) >= 0:
            it.seen = -self.seen_penalty
        return it

    cdef double _engagement(self, Span counts) except -1:
        if counts.size != COUNTS_BYTES:
            raise ValueError("the counts are truncated")
        cdef double total, early, engagement = 0
        cdef Py_ssize_t counter
        for counter in range(COUNTERS):
            total = read_u32(counts, 4 * counter)
            early = min(total, read_u32(counts, 4 * (COUNTERS + counter)))
            engagement += self.worths[counter] * (early + self.late_share * (total - early))
        return engagement
