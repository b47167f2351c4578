cimport cython

from fanfold_hotpath.page cimport Page


@cython.final
cdef class RankedPage(Page):
    cdef bytes order
    # The candidates that a fill by age would meet again.
    cdef list taken_early

    cdef bint original_comes_first(self, item) except -1
