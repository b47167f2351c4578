from fanfold_hotpath.spans cimport Span


cdef Span checked(Span keywords) except *
cdef bint is_in_post(Span keywords, Span message) except -1
