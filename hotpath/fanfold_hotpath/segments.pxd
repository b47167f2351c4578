cimport cython
from libc.stdint cimport uint64_t


@cython.final
cdef class Source:
    cdef readonly str kind
    cdef readonly object name
    cdef readonly bytes segment
    cdef readonly uint64_t floor
    cdef readonly bint is_being_rebuilt
