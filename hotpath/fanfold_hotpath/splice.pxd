from libc.stdint cimport uint64_t

from fanfold_hotpath.buffer cimport Buffer
from fanfold_hotpath.spans cimport Span

cdef int put_items(Buffer out, list items) except -1
cdef int put_field(Buffer out, int field, Span body) except -1
cdef int put_number(Buffer out, int field, uint64_t number) except -1
cdef int put_numbers(Buffer out, int field, list numbers) except -1
