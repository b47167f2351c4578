# Big-endian reads from flat buffers.
#
# `take_*` are for bytes from outside, and raise ValueError at the end of them. `read_*` are for
# bytes whose size has been checked already, and check it again only in the checked build.

from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize, PyBytes_GET_SIZE
from libc.stdint cimport uint32_t, uint64_t
from libc.stdlib cimport abort

cdef extern from *:
    const int FANFOLD_CHECKED
    # Starts to load memory that will soon be read, so that many such waits overlap.
    void prefetch "__builtin_prefetch"(const void* address) nogil

cdef extern from "stdint.h":
    # Above every position.
    const uint64_t TOP "((uint64_t)INT64_MAX)"

cdef enum:
    FLOOR_BYTES = 8
    ENTRY_BYTES = 16
    AUTHOR_BYTES = 4
    # The lowest bit of an entry's flags. The other 31 are the author replied to, or 0.
    OWN_FLAG = 1
    # The most entries that are ranked at once.
    ENTRY_LIMIT = 2048


# Part of a bytes object. Whoever keeps a span must keep that object too. In `f(span_of(g()))`
# nobody does: Cython frees what `g` gave before it calls `f`.
cdef struct Span:
    const unsigned char* data
    Py_ssize_t size


cdef struct Entry:
    uint64_t position
    uint32_t author
    uint32_t flags


cdef inline Span span_of(bytes value) except *:
    if value is None:
        raise TypeError("expected bytes")
    return Span(<const unsigned char*>PyBytes_AS_STRING(value), PyBytes_GET_SIZE(value))


cdef inline bytes bytes_of(Span span):
    return PyBytes_FromStringAndSize(<const char*>span.data, span.size)


cdef inline uint32_t read_u32(Span span, Py_ssize_t at) noexcept nogil:
    if FANFOLD_CHECKED and not 0 <= at <= span.size - 4:
        abort()
    cdef const unsigned char* word = span.data + at
    return <uint32_t>word[0] << 24 | <uint32_t>word[1] << 16 | <uint32_t>word[2] << 8 | word[3]


cdef inline uint64_t read_u64(Span span, Py_ssize_t at) noexcept nogil:
    return <uint64_t>read_u32(span, at) << 32 | read_u32(span, at + 4)


cdef inline Entry read_entry(Span span, Py_ssize_t at) noexcept nogil:
    return Entry(read_u64(span, at), read_u32(span, at + 8), read_u32(span, at + 12))


cdef inline Span take_span(Span* rest, uint64_t size) except *:
    if size > <uint64_t>rest.size:
        raise ValueError("the value is truncated")
    cdef Span taken = Span(rest.data, size)
    rest.data += size
    rest.size -= size
    return taken


cdef inline uint64_t take_number(Span* rest, int size) except? 0xDEAD:
    cdef Span digits = take_span(rest, size)
    cdef uint64_t number = 0
    cdef int at
    for at in range(size):
        number = number << 8 | digits.data[at]
    return number


cdef inline bint holds(Span ascending, uint32_t wanted) noexcept nogil:
    """A binary search among 4-byte numbers."""
    cdef Py_ssize_t low = 0, count = ascending.size // 4, half
    if count == 0:
        return False
    while count > 1:
        half = count // 2
        low += half if read_u32(ascending, (low + half) * 4) <= wanted else 0
        count -= half
    return read_u32(ascending, low * 4) == wanted
