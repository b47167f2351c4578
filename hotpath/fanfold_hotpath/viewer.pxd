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
    # Answers that were not in the record, by author: whether followed, and MUTED or BLOCKED bits.
    cdef dict followed, hidden
    # The authors for whom the Bloom filter said "maybe".
    cdef set maybes
    # The authors still to look up in the follows and the hidden list, and the keys of those needs.
    cdef set unconfirmed, unsearched
    cdef tuple follows_key, hidden_key
    # The users and feeds that have just been deleted, which cached posts may still name. Or None.
    cdef object just_deleted

    cdef bint may_follow(self, uint32_t author) except -1
    cdef bint follows(self, uint32_t author) except -1
    cdef bint follows_even_if_muted(self, uint32_t author) except -1
    cdef bint may_be_back_from_a_mute(self, uint32_t author) noexcept
    cdef bint is_deleted(self, uint32_t account) except -1
    cdef bint has_block_with(self, uint32_t author) except -1
    cdef bint mutes(self, uint32_t author) except -1
    cdef int hiding_of(self, uint32_t author) except -1
    cdef bint ask(self, Needs needs) except -1
    cdef int learn(self, Needs needs) except -1
