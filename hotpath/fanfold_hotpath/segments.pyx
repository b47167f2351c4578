"""Decodes the sorted entries that Redis holds: outboxes, profiles, replies and timelines.

A segment is one buffer of big-endian integers:

    | floor: 8 | position: 8, author: 4, flags: 4 | position, author, flags | ...
                 newest                             older

It holds every entry of its source from its floor up, and says nothing about what lies below.
"""

cimport cython
from libc.stdint cimport INT32_MAX

from fanfold_hotpath.buffer cimport Buffer
from fanfold_hotpath.spans cimport (
    ENTRY_BYTES, FLOOR_BYTES, TOP, Entry, Span,
    read_entry, read_u64, span_of, take_number, take_span,
)

from fanfold_hotpath import need

cdef enum:
    LEASE_BYTES = 9
    LEASE_MARK = 0xFF
    # Where the first entry is, the newest position, the floor, and the lease.
    PACKED_HEADER_BYTES = 4 + 8 + 8 + LEASE_BYTES


@cython.final
cdef class Source:
    """What the cache has of one source. `kind` is its need, and `name` says whose it is.

    `floor` is where the cache ends. The segment's own is higher if only its head was fetched.
    """

    def __init__(self, str kind not None, name, bytes segment not None):
        cdef Span entries = span_of(segment)
        self.kind, self.name, self.segment = kind, name, segment
        self.floor = take_number(&entries, FLOOR_BYTES)
        check(self.floor, entries)


cdef int check(uint64_t floor, Span entries) except -1:
    cdef uint64_t previous = TOP
    cdef Py_ssize_t at
    cdef Entry entry
    if entries.size % ENTRY_BYTES or floor > TOP:
        raise ValueError("the segment is truncated, or has no floor")
    for at in range(0, entries.size, ENTRY_BYTES):
        entry = read_entry(entries, at)
        if not (0 < entry.position < previous and 0 < entry.author <= INT32_MAX):
            raise ValueError("the segment is out of order, or holds what is no entry")
        previous = entry.position


def unknown_timeline(str user_id, bint is_being_rebuilt):
    """A timeline with nothing cached.

    Its floor is TOP, so all of its entries come from Postgres.
    """
    cdef Source source = timeline_of(user_id, TOP, span_of(b""), True)
    source.is_being_rebuilt = is_being_rebuilt
    return source


def packed_timeline(str user_id, bytes head not None, bint is_whole):
    """From the first bytes of the string that packed.lua describes. None while it is leased."""
    cdef Span rest = span_of(head)
    cdef uint64_t first = take_number(&rest, 4)
    cdef uint64_t newest = take_number(&rest, 8)
    cdef uint64_t floor = take_number(&rest, FLOOR_BYTES)
    cdef uint64_t mark = take_number(&rest, 1), lease = take_number(&rest, LEASE_BYTES - 1)
    if mark == LEASE_MARK:
        return None
    if mark or lease or first < PACKED_HEADER_BYTES or (first - PACKED_HEADER_BYTES) % ENTRY_BYTES:
        raise ValueError("the timeline has no header")

    cdef uint64_t free_bytes = first - PACKED_HEADER_BYTES
    if not is_whole:
        free_bytes = min(free_bytes, <uint64_t>rest.size)
        rest.size -= rest.size % ENTRY_BYTES
    take_span(&rest, free_bytes)
    if rest.size >= ENTRY_BYTES and read_u64(rest, 0) != newest or (
        is_whole and newest and not rest.size
    ):
        raise ValueError("the timeline lacks its newest entry")
    return timeline_of(user_id, floor, rest, is_whole)


def zset_timeline(str user_id, list members not None, bint is_whole):
    """From the highest members of the set that zset.lua describes. None while it is leased."""
    cdef Span header = span_of(members[0] if members else b"")
    cdef uint64_t mark = take_number(&header, 1), floor = take_number(&header, FLOOR_BYTES)
    if mark != LEASE_MARK or header.size not in (0, LEASE_BYTES):
        raise ValueError("the timeline has no header")
    if header.size:
        return None
    cdef bytes entries = b"".join(members[1:])
    return timeline_of(user_id, floor, span_of(entries), is_whole)


cdef Source timeline_of(str user_id, uint64_t floor, Span entries, bint is_whole):
    check(floor, entries)
    cdef uint64_t known_from = floor
    if not is_whole:
        known_from = read_u64(entries, entries.size - ENTRY_BYTES) if entries.size else TOP
    cdef Buffer segment = Buffer.__new__(Buffer)
    segment.put_number(max(floor, known_from), FLOOR_BYTES)
    segment.put(entries)
    cdef Source source = Source.__new__(Source)
    source.kind, source.name, source.floor = need.TIMELINE, user_id, floor
    source.segment = segment.finish()
    return source
