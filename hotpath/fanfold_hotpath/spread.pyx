"""Keeps any one author from flooding a ranked page.

With pages of 4 and a limit of 2, author a's third item waits until one of theirs has left the
last page's worth of places:

    by score   a1 a2 a3 b1 c1 d1
    spread     a1 a2 b1 c1 a3 d1
"""

from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memset

from fanfold_hotpath.spans cimport AUTHOR_BYTES, ENTRY_LIMIT, Span, read_u32, read_u64, span_of

cdef enum:
    PAIR_BYTES = 8
    AUTHOR_LIMIT = 2 * ENTRY_LIMIT
    # Twice as many slots as authors, so that a search always meets an empty one.
    TABLE_BITS = 13
    TABLE_SLOTS = 8192
    NONE = -1


cdef Py_ssize_t count_pairs(bytes pairs) except -1:
    if len(pairs) % PAIR_BYTES or len(pairs) > ENTRY_LIMIT * PAIR_BYTES:
        raise ValueError(f"the pairs are truncated, or more than {ENTRY_LIMIT}")
    return len(pairs) // PAIR_BYTES


cdef void find_firsts(Span keys, Py_ssize_t width, short* firsts) noexcept nogil:
    """Gives each distinct key a small number: the index at which it first occurs."""
    cdef short table[TABLE_SLOTS]
    cdef uint64_t key, slot
    cdef Py_ssize_t at
    memset(table, 0xFF, sizeof(table))
    for at in range(keys.size // width):
        key = key_at(keys, width, at)
        # Fibonacci hashing, then linear probing.
        slot = (key * 0x9E3779B97F4A7C15ULL) >> (64 - TABLE_BITS)
        while table[slot] != NONE and key_at(keys, width, table[slot]) != key:
            slot = (slot + 1) % TABLE_SLOTS
        if table[slot] == NONE:
            table[slot] = at
        firsts[at] = table[slot]


cdef inline uint64_t key_at(Span keys, Py_ssize_t width, Py_ssize_t at) noexcept nogil:
    return read_u64(keys, at * width) if width == PAIR_BYTES else read_u32(keys, at * width)


# How many places each author has.
cdef struct Tally:
    # Two for each item.
    short authors[AUTHOR_LIMIT]
    short places[AUTHOR_LIMIT]


cdef void begin(Tally* tally, Span pairs) noexcept nogil:
    find_firsts(pairs, AUTHOR_BYTES, tally.authors)
    memset(tally.places, 0, sizeof(tally.places))


cdef inline short most_places(Tally* tally, Py_ssize_t item) noexcept nogil:
    return max(tally.places[tally.authors[2 * item]], tally.places[tally.authors[2 * item + 1]])


cdef inline void add_places(Tally* tally, Py_ssize_t item, short places) noexcept nogil:
    tally.places[tally.authors[2 * item]] += places
    if tally.authors[2 * item + 1] != tally.authors[2 * item]:
        tally.places[tally.authors[2 * item + 1]] += places


def spread(bytes pairs not None, Py_ssize_t page_size, Py_ssize_t author_limit):
    """See spread.pyi."""
    cdef Py_ssize_t count = count_pairs(pairs), place, at, before, chosen, front, fewest
    if page_size < 1 or author_limit < 1:
        raise ValueError("the page size and the limit must be above 0")
    # The tally covers the last `page_size - 1` places.
    cdef Tally recent
    begin(&recent, span_of(pairs))
    # Items with the same two authors form a group, and leave it in order.
    cdef short groups[ENTRY_LIMIT]
    find_firsts(span_of(pairs), PAIR_BYTES, groups)
    # By group, its first item that has no place yet. By item, the next of its group.
    cdef short fronts[ENTRY_LIMIT]
    cdef short successors[ENTRY_LIMIT]
    # The items to look at, in order, as a linked list that starts and ends at `count`. An item
    # that is found behind its group's front leaves the list until it is the front itself.
    cdef short following[ENTRY_LIMIT + 1]
    cdef bint is_listed[ENTRY_LIMIT]
    for at in range(count):
        fronts[at], following[at], is_listed[at] = NONE, at + 1, True
    following[count] = 0
    for at in range(count - 1, -1, -1):
        successors[at] = fronts[groups[at]]
        fronts[groups[at]] = at

    cdef short placed[ENTRY_LIMIT]
    for place in range(count):
        if place >= page_size:
            add_places(&recent, placed[place - page_size], -1)
        at = before = count
        fewest = ENTRY_LIMIT
        while following[at] != count and fewest >= author_limit:
            chosen = following[at]
            if fronts[groups[chosen]] != chosen:
                following[at], is_listed[chosen] = following[chosen], False
                continue
            if most_places(&recent, chosen) < fewest:
                before, fewest = at, most_places(&recent, chosen)
            at = chosen

        placed[place] = chosen = following[before]
        following[before] = following[chosen]
        add_places(&recent, chosen, 1)

        fronts[groups[chosen]] = front = successors[chosen]
        if front != NONE and not is_listed[front]:
            while following[before] < front:
                before = following[before]
            following[front] = following[before]
            following[before] = front
    return [placed[place] for place in range(count)]


def flooders_among(bytes pairs not None, Py_ssize_t page_size, Py_ssize_t author_limit):
    """See spread.pyi."""
    cdef Span given = span_of(pairs)
    cdef Py_ssize_t count = count_pairs(pairs), at, places = 0
    cdef Tally tally
    begin(&tally, given)
    for at in range(count):
        if most_places(&tally, at) < author_limit:
            add_places(&tally, at, 1)
            places += 1
            if places >= page_size:
                return ()
    return tuple([
        <uint32_t>key_at(given, AUTHOR_BYTES, at)
        for at in range(2 * count)
        if tally.places[at] >= author_limit
    ])
