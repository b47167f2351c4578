"""Finds the posts behind entries, and has the rules judge each one.

    entries ──▶ belongs in the feed? ──▶ its post ──▶ rules ──▶ its original ──▶ rules ──▶ items

A post comes from the in-process cache, or else is asked for. Each pass over the items takes every
one as far as it can go, so that one round trip serves them all.
"""

cimport cython

from fanfold_hotpath.rules cimport (
    AT_HOME, BARE, HIDE, SHOW, STALE, UNKNOWN, judge, judge_home_entry, judge_original
)
from fanfold_hotpath.spans cimport ENTRY_BYTES, read_entry, span_of

from fanfold_hotpath import need


@cython.final
@cython.no_gc
@cython.freelist(512)
cdef class Item:
    @property
    def position(self):
        return self.entry.position

    @property
    def shown(self):
        """The post itself or, for a repost, its original."""
        return self.original if self.post is not None and self.post.is_repost else self.post


@cython.final
cdef class Hydrator:
    def __cinit__(
        self,
        Builder builder not None,
        Needs needs not None,
        Viewer viewer not None,
        Surface surface,
    ):
        self.builder, self.needs, self.viewer = builder, needs, viewer
        self.surface, self.fetched = surface, {}

    def hydrate(self, bytes entries not None):
        """Returns an item for each entry, with its verdict."""
        cdef list items = self.items_of(span_of(entries))
        cdef Item item
        cdef bint had_questions = False
        while True:
            self.missing = []
            self.deleted_authors = self.builder.cluster.just_deleted or None
            self.privacy = self.builder.cluster.new_privacy or None
            for item in items:
                if item.verdict == UNKNOWN or had_questions:
                    item.verdict = self.judge(item)
            had_questions = self.viewer.ask(self.needs)
            if not (had_questions or self.missing):
                break
            if self.missing:
                self.needs.ask_all(need.POST, self.missing)
            yield
            self.viewer.learn(self.needs)
            for position in self.missing:
                self.fetched[position] = self.needs.get(need.POST, position)
        for item in items:
            if item.verdict == BARE:
                item.original = None
        return items

    cdef list items_of(self, Span entries):
        cdef list items = []
        cdef Py_ssize_t index
        cdef Item item
        for index in range(entries.size // ENTRY_BYTES):
            item = Item.__new__(Item)
            item.entry, item.verdict = read_entry(entries, index * ENTRY_BYTES), UNKNOWN
            self.builder.posts.prefetch(item.entry.position)
            items.append(item)
        return items

    cdef int judge(self, Item item) except -1:
        cdef bint is_home = self.surface == AT_HOME
        cdef int verdict = judge_home_entry(self.viewer, item.entry, True) if is_home else SHOW
        if verdict != SHOW:
            return verdict

        if item.post is None:
            item.post = self.find(item.entry.position)
            if item.post is None:
                return UNKNOWN
        if self.seen is not None and not self.seen.owes(item.entry.position, item.post.arrival):
            return STALE
        cdef Header post = self.up_to_date(item.post.header)
        if is_home and post.replies_to and post.replies_to != item.entry.flags >> 1:
            # The entry may be older than the post's link to its thread, so trust the post.
            entry = Entry(item.entry.position, post.author, post.replies_to << 1)
            verdict = judge_home_entry(self.viewer, entry, True)
        verdict = max(verdict, judge(self.viewer, self.surface, post))
        if verdict != SHOW or not item.post.original:
            return verdict

        if item.original is None:
            item.original = self.find(item.post.original)
        # Even if the original is deleted or unreadable, its author may be reason to hide this.
        cdef Header original = Header(0, 0, 0, 0, False, False, False)
        if item.original is not None:
            original = item.original.header
        original.author = post.original_author
        original = self.up_to_date(original)
        verdict = judge_original(self.viewer, self.surface, post, item.post.is_repost, original)
        return UNKNOWN if item.original is None and verdict < HIDE else verdict

    cdef CachedPost find(self, uint64_t position):
        if self.fetched and position in self.fetched:
            return self.fetched[position]
        cdef CachedPost post = None
        if self.takes_outlines:
            post = self.builder.posts.outlines.get(position, self.builder.now)
        if post is None:
            post = self.builder.posts.get(position, self.builder.now)
        if post is None:
            self.missing.append(position)
        return post

    cdef Header up_to_date(self, Header header) except *:
        if self.deleted_authors is not None and header.author in self.deleted_authors:
            header.is_deleted = True
        if self.privacy is not None:
            header.author_is_private = self.privacy.get(header.author, header.author_is_private)
        if self.privacy is not None and header.root_author:
            header.root_is_private = self.privacy.get(header.root_author, header.root_is_private)
        if self.consulted is not None:
            self.consulted.update((header.author, header.root_author))
        return header
