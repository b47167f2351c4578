cimport cython
from libc.stdint cimport uint64_t

from fanfold_hotpath.needs cimport Needs


@cython.final
cdef class Sources:
    cdef Needs needs
    cdef readonly list members
    # What a merge reads: the members' segments or, below a floor, one from Postgres.
    cdef list segments
    # Where the cache ran out, or 0 if it has not.
    cdef uint64_t archived_below

    cdef uint64_t floor(self)
