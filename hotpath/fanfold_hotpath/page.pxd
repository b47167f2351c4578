from libc.stdint cimport uint64_t

from fanfold_hotpath.hydrate cimport Hydrator, Item
from fanfold_hotpath.membership cimport Membership
from fanfold_hotpath.viewer cimport Viewer


cdef class Page:
    cdef Hydrator hydrator
    cdef Viewer viewer
    cdef Membership membership
    cdef Py_ssize_t size, rounds, max_rounds
    cdef list items
    # The positions that the client has already, or None.
    cdef set skip
    # The reposts of each post that was shown as a repost, by the original's position. Any other
    # copy of that post is dropped.
    cdef dict reposts
    # How many entries were dropped, and how many of those were dead: deleted or unfollowed.
    cdef Py_ssize_t dropped, dead
    # The position that the last call of `candidates` reached. It saw every entry from there up.
    cdef uint64_t reached
    cdef bint author_is_hidden, lacks_reactions, lacks_includes
    # The serialised Users that includes.pyx has added, by ID. Or None.
    cdef dict users
    # The last fill read its sources to the end.
    cdef bint ran_out
    # What stopped the page early, if something could not be read.
    cdef object failure

    cdef int leave_out(self, list positions, list reposted) except -1
    cdef bint is_open(self)
    cdef Py_ssize_t next_round(self)
    cdef bytes candidates(self, list segments, uint64_t below, uint64_t since, Py_ssize_t wanted)
    cdef Py_ssize_t take(self, list items) except -1
    cdef bint rejects(self, Item item) except -1
    cdef int drop(self, tuple reason) except -1
    cdef list degraded(self)
