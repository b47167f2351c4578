"""What a feed's tokens hold. Clients keep them, so every earlier form must go on being read."""

cimport cython

from fanfold_hotpath.spans cimport TOP, bytes_of, span_of, take_number, take_span

cdef enum:
    NAME_BYTES = 8
    # Which lists a page cursor has.
    NAMED_FLAG = 1
    GIVEN_FLAG = 2

cdef bytes NO_NAME = bytes(NAME_BYTES)


cdef class Cursor:
    cdef int write(self, Buffer out) except -1:
        pass

    cdef int read(self, Span* rest) except -1:
        pass

    cpdef bytes encode(self):
        cdef Buffer out = Buffer.__new__(Buffer)
        self.write(out)
        return out.finish()

    cpdef Cursor decode(self, bytes payload):
        """Takes its fields from the payload, and returns itself."""
        cdef Span rest = span_of(payload)
        self.read(&rest)
        if rest.size:
            raise ValueError("the cursor has bytes after its end")
        return self


@cython.final
cdef class RefreshCursor(Cursor):
    """The refresh token: what a client has been given.

    Pulled posts show at once and pushed ones lag, so "newer than the newest seen" would lose posts.
    Instead, a refresh gives nothing from below the watermark, and skips the few posts above it that
    are listed as delivered. A back-dated post counts by its arrival, and not by its position.
    """

    def __cinit__(self):
        self.delivered, self.reposted = [], []

    cdef RefreshCursor copy(self):
        cdef RefreshCursor copy = RefreshCursor.__new__(RefreshCursor)
        copy.watermark, copy.forgotten = self.watermark, self.forgotten
        copy.delivered.extend(self.delivered)
        copy.reposted.extend(self.reposted)
        return copy

    cdef bint owes(self, uint64_t position, uint64_t arrival) except -1:
        """Whether a refresh should give this post, whose position is not in `delivered`.

        `arrival` is 0 unless the post is back-dated.
        """
        if not arrival:
            return position >= self.watermark
        return arrival >= self.watermark and arrival not in self.delivered

    cdef int advance_to(self, uint64_t watermark) except -1:
        if watermark > self.watermark:
            self.watermark = watermark
            self.delivered = [at for at in self.delivered if <uint64_t>at >= watermark]
            if self.forgotten < watermark:
                self.forgotten = 0

    cdef int rewind_to(self, uint64_t watermark) except -1:
        """Lowers the watermark. Posts between the two watermarks may then be given again."""
        if watermark < self.watermark:
            self.watermark, self.forgotten = watermark, max(self.forgotten, self.watermark)

    cdef int add(self, list fresh, Py_ssize_t cap) except -1:
        """Notes that these positions, from the watermark up, were delivered.

        Past the cap it forgets the oldest ones, which the watermark will pass first.
        """
        if fresh:
            self.delivered = sorted({*self.delivered, *fresh}, reverse=True)
            if len(self.delivered) > cap:
                self.forgotten = max(self.forgotten, <uint64_t>self.delivered[cap])
                del self.delivered[cap:]

    cdef int write(self, Buffer out) except -1:
        out.put_number(self.watermark, 8)
        out.put_number(self.forgotten, 8)
        out.put_number(len(self.reposted), 1)
        put_list(out, self.reposted, 8)
        put_list(out, self.delivered, 8)

    cdef int read(self, Span* rest) except -1:
        self.watermark = take_position(rest)
        self.forgotten = take_position(rest)
        self.reposted = take_list(rest, take_number(rest, 1), 8)
        self.delivered = take_list(rest, rest.size // 8, 8)


@cython.final
cdef class PageCursor(Cursor):
    """The page token: how far a client has paged.

    The sources that the first page did not read are *late*. They catch up from the top until they
    are level with the rest, and from there all go down together:

        first page's sources   TOP ======> below
        late sources           TOP ==> late_below
    """

    def __cinit__(self):
        self.refresh = RefreshCursor.__new__(RefreshCursor)
        self.below = self.late_below = TOP
        self.nonce = NO_NAME

    cdef int write(self, Buffer out) except -1:
        out.put_number(self.watermark, 8)
        out.put_number(self.below, 8)
        out.put_number(self.late_below, 8)
        out.put_number(self.pull_set_size, 4)
        out.put(span_of(self.nonce))
        out.put_number(self.timeline_is_late, 1)
        out.put_number(NAMED_FLAG * (self.named is not None) | GIVEN_FLAG * bool(self.given), 1)
        out.put_number(len(self.named or ()), 2)
        put_list(out, self.named or [], 4)
        if self.given:
            out.put_number(len(self.given), 2)
            put_list(out, self.given, 8)
        self.refresh.write(out)

    cdef int read(self, Span* rest) except -1:
        self.watermark = take_position(rest)
        self.below = take_position(rest)
        self.late_below = take_position(rest)
        self.pull_set_size = take_number(rest, 4)
        self.nonce = bytes_of(take_span(rest, NAME_BYTES))
        self.timeline_is_late = take_number(rest, 1) != 0
        cdef int lists = take_number(rest, 1)
        named = take_list(rest, take_number(rest, 2), 4)
        self.named = named if lists & NAMED_FLAG else None
        if lists & GIVEN_FLAG:
            self.given = take_list(rest, take_number(rest, 2), 8)
        self.refresh.read(rest)


@cython.final
cdef class RankedCursor(Cursor):
    """The page token of a ranked feed.

    It first pages through the ranked order that Redis keeps, and then goes on by age. The cursor
    `by_age` treats all the ranked candidates as if they were its first page.
    """

    def __cinit__(self):
        self.by_age = PageCursor.__new__(PageCursor)
        self.name, self.taken_early = NO_NAME, []

    cdef int write(self, Buffer out) except -1:
        out.put(span_of(self.name))
        out.put_number(self.given, 2)
        out.put_number(self.length, 2)
        out.put_number(self.trouble, 1)
        out.put_number(len(self.taken_early), 2)
        put_list(out, self.taken_early, 8)
        self.by_age.write(out)

    cdef int read(self, Span* rest) except -1:
        self.name = bytes_of(take_span(rest, NAME_BYTES))
        self.given = take_number(rest, 2)
        self.length = take_number(rest, 2)
        self.trouble = take_number(rest, 1)
        self.taken_early = take_list(rest, take_number(rest, 2), 8)
        self.by_age.read(rest)
        if self.given > self.length:
            raise ValueError("the cursor is past the end of its order")


cdef int put_list(Buffer out, list numbers, int size) except -1:
    for number in numbers:
        out.put_number(number, size)


cdef list take_list(Span* rest, Py_ssize_t count, int size):
    return [take_number(rest, size) for _ in range(count)]


cdef uint64_t take_position(Span* rest) except? 0xDEAD:
    cdef uint64_t position = take_number(rest, 8)
    if position > TOP:
        raise ValueError("the cursor holds what is no position")
    return position
