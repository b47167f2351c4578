cimport cython
from libc.stdint cimport uint32_t

from fanfold_hotpath.needs cimport Needs
from fanfold_hotpath.viewer_record cimport ViewerRecord


@cython.final
cdef class Viewer:
    cdef ViewerRecord record
    cdef uint32_t number
    # Whether a Bloom filter is asked before the exact set is.
    cdef bint asks_filter
    # By author, for what the record does not settle: whether followed, and how hidden.
    cdef dict followed, hidden
    # The authors whom the filter has passed.
    cdef set maybes
    # The open questions, and the keys under which they were asked.
    cdef set unconfirmed, unsearched
    cdef tuple follows_key, hidden_key

    cdef bint may_follow(self, uint32_t author) except -1
    cdef bint follows(self, uint32_t author) except -1
    cdef bint follows_even_if_muted(self, uint32_t author) except -1
    cdef bint has_block_with(self, uint32_t author) except -1
    cdef bint mutes(self, uint32_t author) except -1
    cdef int hiding_of(self, uint32_t author) except -1
    cdef bint ask(self, Needs needs) except -1
    cdef int learn(self, Needs needs) except -1
