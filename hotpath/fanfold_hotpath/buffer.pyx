"""A growable byte buffer. The builder writes all of its output through one."""

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Realloc
from libc.string cimport memcpy

from fanfold_hotpath.spans cimport ENTRY_BYTES, bytes_of

cdef enum:
    LEAST_CAPACITY = 512


cdef inline void write_number(unsigned char* to, uint64_t number, int size) noexcept:
    cdef int at
    for at in range(size):
        to[at] = (number >> (8 * (size - 1 - at))) & 0xFF


@cython.final
@cython.freelist(8)
cdef class Buffer:
    def __dealloc__(self):
        PyMem_Free(self.data)

    cdef unsigned char* extend(self, Py_ssize_t size) except NULL:
        """Adds this many bytes, and returns where they start."""
        cdef Py_ssize_t capacity
        cdef void* grown
        if self.data == NULL or self.size + size > self.capacity:
            capacity = max(LEAST_CAPACITY, 4 * self.capacity, self.size + size)
            grown = PyMem_Realloc(self.data, capacity)
            if grown == NULL:
                raise MemoryError()
            self.data, self.capacity = <unsigned char*>grown, capacity
        self.size += size
        return self.data + self.size - size

    cdef int put(self, Span span) except -1:
        if span.size:
            memcpy(self.extend(span.size), span.data, span.size)

    cdef int put_number(self, uint64_t number, int size) except -1:
        """Writes the number big-endian, in `size` bytes."""
        write_number(self.extend(size), number, size)

    cdef int put_entry(self, Entry entry) except -1:
        cdef unsigned char* to = self.extend(ENTRY_BYTES)
        write_number(to, entry.position, 8)
        write_number(to + 8, entry.author, 4)
        write_number(to + 12, entry.flags, 4)

    cdef int put_varint(self, uint64_t number) except -1:
        """Writes a protobuf varint: 7 bits to a byte, the lowest first."""
        while number >= 0x80:
            self.extend(1)[0] = number & 0x7F | 0x80
            number >>= 7
        self.extend(1)[0] = number

    cdef bytes finish(self):
        return bytes_of(Span(self.data, self.size))
