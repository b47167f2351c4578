cimport cython


@cython.final
cdef class Needs:
    # The keys that the read has asked for since it last yielded, by need.
    cdef dict asked
    # What it was given: by need, and then by key. The reads of a batch share this.
    cdef dict values

    cdef int ask(self, str need, key) except -1
    cdef int ask_all(self, str need, list keys) except -1
    cdef object get(self, str need, key)
    cdef object require(self, str need, key)
    cdef dict lacking(self)
