cimport cython

from fanfold_hotpath.filters cimport Filter
from fanfold_hotpath.needs cimport Needs
from fanfold_hotpath.post_cache cimport PostCache
from fanfold_hotpath.tokens cimport Signer


@cython.final
cdef class Builder:
    cdef PostCache posts
    cdef Signer signer
    cdef object settings, cluster, drops
    cdef Py_ssize_t max_outboxes, refresh_memory, repost_memory
    cdef double now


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
    # The builder never uses these two. The server's pipeline keeps its own state in them.
    cdef public object caller
    cdef public double deadline

    cdef int free_state(self) except -1
    cdef int lap(self, str stage) except -1
