"""Runs a batch of reads, one round of fetching at a time.

    wanted = builder.advance(reads, now)           each read runs until it lacks something
    values = ...                                   the server fetches it all at once
    reads, waiting = builder.give(reads, values)   those that have what they asked for go on
"""

cimport cython
from cpython.pyport cimport PY_SSIZE_T_MAX


class TooLarge(Exception):
    pass


cdef class Read:
    """One request. Each kind of feed is a subclass, with a generator `build` that sets `reply`."""

    def __cinit__(self, *arguments):
        self.needs, self.degraded = Needs.__new__(Needs), []

    def lacking(self):
        return self.needs.lacking() or {}

    def add(self, str need, dict values not None):
        # The whole batch shares these dicts, so copy them instead of changing them.
        shared = self.needs.values
        self.needs.values = {**shared, need: {**shared.get(need, {}), **values}}

    def end(self, error=None):
        self.is_done, self.error, self.steps = True, error, None

    cdef int free_state(self) except -1:
        """Frees the read's state as it ends, which is cheapest: it is still in the CPU's cache."""
        self.needs.values = {}

    cdef int require_fit(self, Py_ssize_t reply_bytes, Py_ssize_t items) except -1:
        """Makes the read begin again with fewer items, if a client would refuse its reply.

        Only a finished page has a size, and its tokens cannot be wound back.
        """
        cdef Py_ssize_t room = self.builder.max_reply_bytes - self.spare_bytes
        if reply_bytes > room and items > 1:
            self.size = max(1, min(items * room // reply_bytes, items * 3 // 4))
            raise TooLarge()

    cdef bint go_on(self) except -1:
        """Runs until it lacks something. False once it is done."""
        while True:
            if self.steps is None:
                self.steps = self.build()
            try:
                return next(self.steps, END) is not END
            except TooLarge:
                self.steps, self.degraded, self.has_shrunk = None, [], True

    cdef int lap(self, str stage) except -1:
        if self.stopwatch is not None:
            self.stopwatch.lap(stage)


@cython.final
cdef class Builder:
    def __cinit__(
        self,
        PostCache posts not None,
        Signer signer not None,
        cluster,
        settings,
        drops,
        Py_ssize_t max_reply_bytes=PY_SSIZE_T_MAX,
    ):
        self.posts, self.signer, self.cluster = posts, signer, cluster
        self.settings, self.drops, self.max_reply_bytes = settings, drops, max_reply_bytes
        self.max_outboxes = settings.max_outboxes
        self.refresh_memory, self.repost_memory = settings.refresh_memory, settings.repost_memory

    def advance(self, list reads not None, double now):
        cdef dict wanted = {}
        cdef Read read
        self.now, self.now_ms = now, self.cluster.now_ms()
        for read in reads:
            if read is None or read.is_done:
                continue
            read.builder, read.needs.asked = self, {}
            try:
                if not read.go_on():
                    read.is_done, read.steps = True, None
                    read.free_state()
                    continue
            except Exception as error:
                read.end(error)
                continue
            for need, keys in read.needs.asked.items():
                if need in wanted:
                    (<set>wanted[need]).update(keys)
                else:
                    wanted[need] = set(keys)
        return wanted

    def give(self, list reads not None, dict values not None):
        cdef list ready = [], waiting = []
        cdef Read read
        for read in reads:
            if read is not None and not read.is_done:
                read.needs.values = values
                (ready if read.needs.lacking() is None else waiting).append(read)
        return ready, waiting


cdef object END = object()
