from fanfold_hotpath.spans cimport Span


cdef Span checked(Span keywords) except *
cdef bytes words_in_post(Span message)
cdef bint any_among(Span keywords, Span words) except -1
