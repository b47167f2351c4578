"""A walk through a thread, depth first and oldest first, and the cursor that says how far it is.

    | is whole: 8 | position: 8, depth: 4, flags: 4 | position, depth, flags | ...

Postgres's `walk_thread` makes a stretch of nodes. It takes a few index probes for each, whatever
the thread's size, since the cursor has the *forks*: the nodes on its line that have a later sibling.

    a ─┬─ b ─┬─ c ── d        after d the forks are b and c, so the walk goes on
       │     └─ e             with c's sibling e, and then with b's sibling f
       └─ f

A token has room for only the deepest forks. Once it has lost one, the walk *climbs*: from its
shallowest fork it looks for a sibling of each ancestor in turn. If a stretch ends during a climb,
its last node only says how far that has come.
"""

cimport cython
from libc.stdint cimport INT32_MAX

from fanfold_hotpath.buffer cimport Buffer
from fanfold_hotpath.spans cimport TOP, read_u32, read_u64, span_of, take_number

cdef enum:
    MAX_FORKS = 32
    WHOLE_BYTES = 8


@cython.final
cdef class Walk:
    def __cinit__(self, bytes value not None):
        self.value, self.nodes = value, span_of(value)
        cdef uint64_t is_whole = take_number(&self.nodes, WHOLE_BYTES)
        self.is_whole, self.count = is_whole, self.nodes.size // NODE_BYTES
        if is_whole > 1 or self.nodes.size % NODE_BYTES:
            raise ValueError("the walk is truncated")

    def as_head(self):
        """See walks.pyi."""
        cdef Node node = Node(0, 0, 0)
        cdef uint32_t depth
        for index in range(self.count):
            depth, node = node.depth, self.at(index)
            is_in_line = 0 < node.depth <= depth + 1 and node.flags < IS_CLIMBED_TO
            if not (is_in_line and 0 < node.position < TOP):
                raise ValueError("the walk holds what is no node")
        return self

    cdef Node at(self, Py_ssize_t index) noexcept:
        cdef Py_ssize_t at = index * NODE_BYTES
        return Node(
            read_u64(self.nodes, at), read_u32(self.nodes, at + 8), read_u32(self.nodes, at + 12)
        )

    cdef Py_ssize_t index_of(self, uint64_t position) noexcept:
        """-1 if it is not there."""
        for index in range(self.count):
            if self.at(index).position == position:
                return index
        return -1

    cdef Walk after(self, Py_ssize_t index, uint32_t top_depth):
        """The later nodes that are under a post of this depth, with depths from that post."""
        cdef Py_ssize_t start = index + 1, end = start
        while end < self.count and self.at(end).depth > top_depth:
            end += 1
        cdef Buffer out = Buffer()
        cdef Node node
        out.put_number(self.is_whole or end < self.count, WHOLE_BYTES)
        for index in range(start, end):
            node = self.at(index)
            out.put_number(node.position, 8)
            out.put_number(node.depth - top_depth, 4)
            out.put_number(node.flags, 4)
        return Walk(out.finish())

    cdef list above(self, Py_ssize_t index):
        """The positions of a node's ancestors in this walk, nearest first."""
        cdef list found = []
        cdef uint32_t depth = self.at(index).depth
        for index in range(index - 1, -1, -1):
            if self.at(index).depth < depth:
                depth = self.at(index).depth
                found.append(self.at(index).position)
        return found


@cython.final
cdef class ThreadCursor(Cursor):
    def __cinit__(self):
        self.forks, self.depths = [], []

    cdef int move_to(self, Node node) except -1:
        """It keeps the forks as `walk_thread` does."""
        while self.depths and self.depths[len(self.depths) - 1] >= node.depth:
            self.forks.pop(), self.depths.pop()
        if node.flags & HAS_SIBLING or (self.climbs and not self.forks):
            self.forks.append(node.position)
            self.depths.append(node.depth)
        self.below, self.depth = 0 if node.flags & IS_CLIMBED_TO else node.position, node.depth

    cdef tuple key(self, Py_ssize_t steps):
        """The arguments of `walk_thread`."""
        return self.below, self.depth, tuple(self.forks), tuple(self.depths), self.climbs, steps

    cdef int write(self, Buffer out) except -1:
        out.put_number(self.below, 8)
        out.put_number(self.depth, 4)
        out.put_number(self.shown_depth, 4)
        out.put_number(self.climbs or len(self.forks) > MAX_FORKS, 1)
        out.put_number(self.is_past_head, 1)
        for fork, depth in zip(self.forks[-MAX_FORKS:], self.depths[-MAX_FORKS:]):
            out.put_number(fork, 8)
            out.put_number(depth, 4)

    cdef int read(self, Span* rest) except -1:
        self.below, self.depth = take_number(rest, 8), take_number(rest, 4)
        self.shown_depth = take_number(rest, 4)
        self.climbs, self.is_past_head = take_number(rest, 1), take_number(rest, 1)
        while rest.size:
            self.forks.append(take_number(rest, 8))
            self.depths.append(take_number(rest, 4))
        if max([self.below] + self.forks) > TOP or max([self.depth] + self.depths) >= INT32_MAX:
            raise ValueError("the cursor is in no thread")
