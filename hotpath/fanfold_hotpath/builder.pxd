cimport cython
from libc.stdint cimport uint64_t

from fanfold_hotpath.filters cimport Filter
from fanfold_hotpath.needs cimport Needs
from fanfold_hotpath.post_cache cimport PostCache
from fanfold_hotpath.tokens cimport Signer


@cython.final
cdef class Builder:
    cdef PostCache posts
    cdef Signer signer
    cdef object settings, cluster, drops
    cdef Py_ssize_t max_outboxes, refresh_memory, repost_memory, max_reply_bytes
    # By the caches' clock, and by Postgres's in Unix milliseconds.
    cdef double now
    cdef uint64_t now_ms


cdef class Read:
    cdef Builder builder
    cdef Needs needs
    cdef object steps
    cdef readonly bint is_done
    cdef readonly object reply, error
    # The DegradedReasons of the reply.
    cdef readonly list degraded
    cdef public object stopwatch
    cdef public Filter filter
    # The bit of each Include that the request has.
    cdef public int includes
    # The most items that it gives.
    cdef Py_ssize_t size
    # What the server may yet add to the reply.
    cdef public Py_ssize_t spare_bytes
    # Its reply was too large, so it has begun again with a smaller size.
    cdef bint has_shrunk
    # The builder never uses these two. The server's pipeline keeps its own state in them.
    cdef public object caller
    cdef public double deadline

    cdef int free_state(self) except -1
    cdef int require_fit(self, Py_ssize_t reply_bytes, Py_ssize_t items) except -1
    cdef bint go_on(self) except -1
    cdef int lap(self, str stage) except -1
