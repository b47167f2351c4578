"""Decodes the viewer record: whom a reader follows and hides, in one value.

    | flags: 1 | reader: 4 | the pull set's size: 4 | the lengths of the next six: 4 each |
    | celebrities | muted follows | hidden | no reposts | requested | keywords | follows |

The lists hold 4-byte numbers, and all but the celebrities ascend. A hidden code is an author, and
then a bit that is set for a block and clear for a mute. The follows leave out every hidden author.
A reader with many has a Bloom filter in place of that last list. Feeds have numbers as authors do,
and are in the same lists. keywords.pyx gives the layout of the keywords.
"""

cimport cython
from libc.stdint cimport INT32_MAX, UINT32_MAX, uint64_t

from fanfold_hotpath cimport keywords
from fanfold_hotpath.spans cimport bytes_of, holds, read_u32, span_of, take_number, take_span

from io import BytesIO
from struct import Struct

from pybloom_live import BloomFilter

cdef enum:
    MAX_FILTER_SLICES = 64
    FILTER_FLAG = 1
    LISTS_HIDDEN_FLAG = 2
    GROUPS_FLAG = 4
    TIMED_MUTES_FLAG = 8
    ALL_FLAGS = 15

_FILTER_HEADER = Struct(BloomFilter.FILE_FMT)


@cython.final
cdef class ViewerRecord:
    def __cinit__(self, str user_id not None, bytes value not None):
        cdef Span rest = span_of(value)
        cdef uint64_t flags = take_number(&rest, 1)
        cdef bint has_filter = flags & FILTER_FLAG != 0
        self.user_id, self.value = user_id, value
        self.has_filter, self.lists_hidden = has_filter, flags & LISTS_HIDDEN_FLAG != 0
        self.follows_groups = flags & GROUPS_FLAG != 0
        self.has_timed_mutes = flags & TIMED_MUTES_FLAG != 0
        self.number, self.pull_set_size = take_number(&rest, 4), take_number(&rest, 4)
        cdef uint64_t celebrities = take_number(&rest, 4)
        cdef uint64_t muted = take_number(&rest, 4), hidden = take_number(&rest, 4)
        cdef uint64_t no_reposts = take_number(&rest, 4), requested = take_number(&rest, 4)
        cdef uint64_t keyword_bytes = take_number(&rest, 4)
        if flags > ALL_FLAGS or self.number > INT32_MAX:
            raise ValueError("the viewer record has no header")

        cdef Span by_affinity = take_span(&rest, 4 * celebrities)
        self.muted_authors = ascending(take_span(&rest, 4 * muted), INT32_MAX)
        self.hidden_codes = ascending(take_span(&rest, 4 * hidden), UINT32_MAX)
        self.no_reposts = ascending(take_span(&rest, 4 * no_reposts), INT32_MAX)
        self.requested = ascending(take_span(&rest, 4 * requested), INT32_MAX)
        self.keywords = keywords.checked(take_span(&rest, keyword_bytes))
        self.follows = whole_filter(rest) if has_filter else ascending(rest, INT32_MAX)
        self.celebrities = []
        cdef Py_ssize_t at
        cdef uint32_t author
        for at in range(0, by_affinity.size, 4):
            author = read_u32(by_affinity, at)
            if not (0 < author <= INT32_MAX and (has_filter or holds(self.follows, author))):
                raise ValueError("the viewer record has a celebrity who is not followed")
            self.celebrities.append(author)

    cpdef bint may_follow(self, uint32_t author) except -1:
        """Exact but for a filter's false positives. False for a muted author."""
        if not self.has_filter:
            return holds(self.follows, author)
        if self.bloom is None:
            self.bloom = BloomFilter.fromfile(BytesIO(bytes_of(self.follows)))
        return author in self.bloom

    @property
    def exact(self):
        return None if self.has_filter else bytes_of(self.follows)

    @property
    def muted_follows(self):
        return bytes_of(self.muted_authors)

    @property
    def hidden(self):
        return bytes_of(self.hidden_codes) if self.lists_hidden else None

    @property
    def preferences(self):
        return bytes_of(self.no_reposts), bytes_of(self.requested), bytes_of(self.keywords)


cdef Span ascending(Span numbers, uint32_t highest) except *:
    cdef uint32_t previous = 0, number
    cdef Py_ssize_t at
    if numbers.size % 4:
        raise ValueError("the viewer record is truncated")
    for at in range(0, numbers.size, 4):
        number = read_u32(numbers, at)
        if not previous < number <= highest:
            raise ValueError("a list of the viewer record is out of order")
        previous = number
    return numbers


cdef Span whole_filter(Span stored) except *:
    # The library trusts the header, so a corrupt one could make it hash any number of slices.
    cdef Span bits = stored
    header = bytes_of(take_span(&bits, _FILTER_HEADER.size))
    _, slices, bits_per_slice, _, _ = _FILTER_HEADER.unpack(header)
    size = (slices * bits_per_slice + 7) // 8
    if not (0 < slices <= MAX_FILTER_SLICES and 0 < bits.size == size):
        raise ValueError("the viewer record's filter is truncated")
    return stored
