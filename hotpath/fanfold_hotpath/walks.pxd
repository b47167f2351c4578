cimport cython
from libc.stdint cimport uint32_t, uint64_t

from fanfold_hotpath.cursors cimport Cursor
from fanfold_hotpath.spans cimport Span

cdef enum:
    NODE_BYTES = 16
    # A node's flags.
    HAS_SIBLING = 1
    IS_DELETED = 2
    IS_CLIMBED_TO = 4


cdef struct Node:
    uint64_t position
    uint32_t depth
    uint32_t flags


@cython.final
cdef class Walk:
    # The nodes point into it.
    cdef readonly bytes value
    cdef Span nodes
    cdef Py_ssize_t count
    # Nothing comes after its last node.
    cdef bint is_whole

    cdef Node at(self, Py_ssize_t index) noexcept
    cdef Py_ssize_t index_of(self, uint64_t position) noexcept
    cdef Walk after(self, Py_ssize_t index, uint32_t top_depth)
    cdef list above(self, Py_ssize_t index)


@cython.final
cdef class ThreadCursor(Cursor):
    # The last node passed, whose replies come next. 0 while the walk climbs.
    cdef uint64_t below
    cdef uint32_t depth
    cdef list forks, depths
    cdef bint climbs
    # The depth down to which the last node's line has been given, as posts or as placeholders.
    cdef uint32_t shown_depth
    # The walk has left the thread's cached head, or was never in it.
    cdef bint is_past_head

    cdef int move_to(self, Node node) except -1
    cdef tuple key(self, Py_ssize_t steps)
