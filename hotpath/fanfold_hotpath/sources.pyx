"""Where a feed's entries come from: the cache down to its floors, and Postgres below them.

    TOP ── the head of the timeline ──┬── the rest of it ──┬── Postgres ──▶ 0
                                      deepen               deepen, at the highest floor
"""

cimport cython

from fanfold_hotpath.segments cimport Source
from fanfold_hotpath.spans cimport TOP

from fanfold_hotpath import need
from fanfold_hotpath.merge import merge


@cython.final
cdef class Sources:
    def __cinit__(self, Needs needs not None, list members not None):
        self.needs, self.members = needs, members
        self.segments = [(<Source?>source).segment for source in members]

    def deepen(self, uint64_t below, uint64_t since, Py_ssize_t count):
        """Replaces the segments with ones that go further down, after a floor stopped the merge."""
        if self.floor() < below:
            yield from self.read_whole_timeline()
        else:
            self.archived_below = self.archived_below or below
            key = self, below, since, count, ()
            self.segments = [(yield from self.needs.fetch(need.ARCHIVE, key))]

    def without(self, tuple authors, uint64_t below, uint64_t since, Py_ssize_t count):
        """Segments of everyone else's newest entries, from the cache if that has them all."""
        if self.floor() <= since:
            yield from self.read_whole_timeline()
        if self.floor() <= since:
            # Take plenty, since some will be by authors who are no longer followed.
            return [merge(self.segments, below, since, 50 * count, frozenset(authors))]
        return [(yield from self.needs.fetch(need.ARCHIVE, (self, below, since, count, authors)))]

    def read_whole_timeline(self):
        cdef Source source
        for at, source in enumerate(self.members):
            if source.kind == need.TIMELINE:
                self.members[at] = yield from self.needs.fetch(need.TIMELINE, (source.name, 0))
        self.segments = [source.segment for source in self.members]

    def renew_exhausted(self):
        """Asks for the sources whose cache ran out to be rebuilt, to drop dead entries."""
        cdef Source source
        if self.archived_below:
            for source in self.members:
                if self.archived_below <= source.floor < TOP:
                    self.needs.ask(need.RENEWAL, source)
            yield

    cdef uint64_t floor(self):
        cdef uint64_t highest = 0
        cdef Source source
        for source in self.members:
            highest = max(highest, source.floor)
        return highest
