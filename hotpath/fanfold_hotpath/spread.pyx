"""Keeps any one author from flooding a ranked page.

With pages of 4 and a limit of 2, author a's third entry waits until one of theirs has left the
last page's worth of places:

    by score   a1 a2 a3 b1 c1 d1
    spread     a1 a2 b1 c1 a3 d1
"""

from libc.stdint cimport uint32_t
from libc.string cimport memset

from fanfold_hotpath.buffer cimport Buffer
from fanfold_hotpath.spans cimport (
    ENTRY_BYTES, ENTRY_LIMIT, Span, count_entries, read_entry, span_of
)

cdef enum:
    # Twice as many slots as entries, so that a search always meets an empty one.
    TABLE_BITS = 12
    TABLE_SLOTS = 4096
    NONE = -1


# Entries and authors are both numbered by index: an author by that of their first entry.
cdef struct Index:
    # For each entry, its author, and that author's next entry.
    short authors[ENTRY_LIMIT]
    short successors[ENTRY_LIMIT]


cdef void index_authors(Span entries, Py_ssize_t count, Index* index) noexcept nogil:
    # The latest entry of each author.
    cdef short table[TABLE_SLOTS]
    cdef uint32_t author, slot
    cdef Py_ssize_t at
    memset(table, 0xFF, sizeof(table))
    for at in range(count):
        author = author_at(entries, at)
        # Fibonacci hashing, then linear probing.
        slot = <uint32_t>(author * 2654435769U) >> (32 - TABLE_BITS)
        while table[slot] != NONE and author_at(entries, table[slot]) != author:
            slot = (slot + 1) % TABLE_SLOTS
        index.authors[at], index.successors[at] = at, NONE
        if table[slot] != NONE:
            index.authors[at], index.successors[table[slot]] = index.authors[table[slot]], at
        table[slot] = at


cdef inline uint32_t author_at(Span entries, Py_ssize_t index) noexcept nogil:
    return read_entry(entries, index * ENTRY_BYTES).author


def spread(bytes entries not None, Py_ssize_t page_size, Py_ssize_t author_limit):
    """See spread.pyi."""
    cdef Span given = span_of(entries)
    cdef Py_ssize_t count = count_entries(entries), place, at, before, chosen, front, fewest
    if page_size < 1 or author_limit < 1:
        raise ValueError("the page size and the limit must be above 0")
    cdef Index index
    index_authors(given, count, &index)
    # By author, how many of the last `page_size - 1` places they have.
    cdef short recent[ENTRY_LIMIT]
    cdef short placed[ENTRY_LIMIT]
    # By author, their first entry that has no place yet.
    cdef short fronts[ENTRY_LIMIT]
    # The entries to look at, in order, as a linked list that starts and ends at `count`. An entry
    # that is found behind its author's front leaves the list until it is the front itself.
    cdef short following[ENTRY_LIMIT + 1]
    cdef bint is_listed[ENTRY_LIMIT]
    for at in range(count):
        recent[at], fronts[at], following[at], is_listed[at] = 0, at, at + 1, True
    following[count] = 0

    cdef Buffer out = Buffer()
    for place in range(count):
        if place >= page_size:
            recent[placed[place - page_size]] -= 1
        at = before = count
        fewest = ENTRY_LIMIT
        while following[at] != count and fewest >= author_limit:
            chosen = following[at]
            if fronts[index.authors[chosen]] != chosen:
                following[at], is_listed[chosen] = following[chosen], False
                continue
            if recent[index.authors[chosen]] < fewest:
                before, fewest = at, recent[index.authors[chosen]]
            at = chosen

        chosen = following[before]
        following[before] = following[chosen]
        out.put_entry(read_entry(given, chosen * ENTRY_BYTES))
        placed[place] = index.authors[chosen]
        recent[placed[place]] += 1

        front = index.successors[chosen]
        fronts[placed[place]] = front
        if front != NONE and not is_listed[front]:
            while following[before] < front:
                before = following[before]
            following[front] = following[before]
            following[before] = front
    return out.finish()


def flooders_among(bytes entries not None, Py_ssize_t page_size, Py_ssize_t author_limit):
    """See spread.pyi."""
    cdef Span given = span_of(entries)
    cdef Py_ssize_t count = count_entries(entries), at, places = 0
    cdef short counts[ENTRY_LIMIT]
    cdef Index index
    index_authors(given, count, &index)
    memset(counts, 0, count * sizeof(short))
    for at in range(count):
        counts[index.authors[at]] += 1
        places += counts[index.authors[at]] <= author_limit
        if places >= page_size:
            return ()
    return tuple([author_at(given, at) for at in range(count) if counts[at] >= author_limit])
