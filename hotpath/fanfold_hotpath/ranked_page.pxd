cimport cython

from fanfold_hotpath.page cimport Page
from fanfold_hotpath.spans cimport Span


@cython.final
cdef class RankedPage(Page):
    cdef bytes order
    # Candidates that paging by age would reach again, and must skip.
    cdef list taken_early
    # Whether candidates may be scored by their outlines.
    cdef bint uses_outlines

    cdef int keep_outlines(self, list items) except -1
    cdef bint are_too_few(self, Py_ssize_t found)
    cdef bint original_comes_first(self, item) except -1


cdef bint is_an_order(Span kept, Py_ssize_t length) noexcept
