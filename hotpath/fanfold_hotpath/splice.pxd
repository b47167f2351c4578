from libc.stdint cimport uint64_t

from fanfold_hotpath.buffer cimport Buffer
from fanfold_hotpath.hydrate cimport Item
from fanfold_hotpath.spans cimport Span

cdef int put_items(Buffer out, int field, list items) except -1
cdef int put_fields_of(Buffer out, Item item, int original_field, int reaction_field) except -1
cdef int put_users(Buffer out, dict users) except -1
cdef int put_bytes(Buffer out, int field, bytes body) except -1
cdef int put_number(Buffer out, int field, uint64_t number) except -1
cdef int put_numbers(Buffer out, int field, list numbers) except -1
