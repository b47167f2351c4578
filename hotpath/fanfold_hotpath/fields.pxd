# Finds fields in a protobuf message without parsing the rest of it.

from libc.stdint cimport uint64_t

from fanfold_hotpath.spans cimport Span


cdef inline bint next_field(Span* rest, uint64_t number, Span* body) noexcept nogil:
    """Moves past the next length-delimited field with this number. False if there is none."""
    cdef uint64_t tag = 0, size = 0
    while next_varint(rest, &tag) and next_varint(rest, &size):
        if tag & 7 == 0:
            continue
        # No field of a Post or an Attachment has another type.
        if tag & 7 != 2 or size > <uint64_t>rest.size:
            break
        body[0] = Span(rest.data, size)
        rest[0] = Span(rest.data + size, rest.size - size)
        if tag >> 3 == number:
            return True
    return False


cdef inline bint has_field(Span message, uint64_t number) noexcept nogil:
    cdef Span body
    return next_field(&message, number, &body)


cdef inline bint next_varint(Span* rest, uint64_t* number) noexcept nogil:
    cdef Py_ssize_t at
    number[0] = 0
    for at in range(min(rest.size, 10)):
        number[0] |= <uint64_t>(rest.data[at] & 0x7F) << 7 * at
        if rest.data[at] < 0x80:
            rest[0] = Span(rest.data + at + 1, rest.size - at - 1)
            return True
    return False
