cimport cython
from libc.stdint cimport uint64_t

from fanfold_hotpath.spans cimport Entry, Span


@cython.final
cdef class Buffer:
    cdef unsigned char* data
    cdef Py_ssize_t size, capacity

    cdef unsigned char* extend(self, Py_ssize_t size) except NULL
    cdef int put(self, Span span) except -1
    cdef int put_number(self, uint64_t number, int size) except -1
    cdef int put_entry(self, Entry entry) except -1
    cdef int put_varint(self, uint64_t number) except -1
    cdef bytes finish(self)
