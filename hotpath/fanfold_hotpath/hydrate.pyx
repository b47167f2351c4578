"""Finds the posts behind entries, and has the rules judge each one.

    entries ──▶ membership ──▶ its post ──▶ membership, rules, filter
                           ──▶ its original ──▶ rules, filter ──▶ items

A post comes from the in-process cache, or else is asked for. Each pass over the items takes every
one as far as it can go, so that one round trip serves them all.
"""

cimport cython
from libc.stdint cimport uint32_t

from fanfold_hotpath.audiences cimport PUBLIC, feed_at, feed_count, kind_of
from fanfold_hotpath.buffer cimport Buffer
from fanfold_hotpath.moderation cimport state_at
from fanfold_hotpath.posts cimport DELETED
from fanfold_hotpath.rules cimport (
    AS_QUOTED, BARE, FILTERED, HIDE, SHOW, STALE, UNKNOWN, judge, judge_original
)
from fanfold_hotpath.spans cimport ENTRY_BYTES, Span, read_entry, span_of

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
        return self.subject()

    cdef CachedPost subject(self):
        """The post itself or, for a repost, its original."""
        return self.original if self.post is not None and self.post.is_repost else self.post

    cdef uint64_t arrival(self) except? 0:
        """0 unless a back-dated post has its place in the feed by its own time."""
        return self.post.arrival if self.post_position == self.entry.position else 0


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
        # A list's follows raise questions of their own.
        cdef Viewer follower = None
        if self.membership is not None and self.membership.follower is not self.viewer:
            follower = self.membership.follower
        while True:
            self.missing = []
            self.learn_changes()
            for item in items:
                if item.verdict == UNKNOWN or had_questions:
                    item.verdict = self.judge(item)
            had_questions = self.viewer.ask(self.needs)
            if follower is not None:
                had_questions |= follower.ask(self.needs)
            if not (had_questions or self.missing):
                break
            if self.missing:
                self.needs.ask_all(need.POST, self.missing)
            yield
            self.viewer.learn(self.needs)
            if follower is not None:
                follower.learn(self.needs)
            for position in self.missing:
                self.fetched[position] = self.needs.get(need.POST, position)
        for item in items:
            if item.verdict == BARE:
                item.original = None
        return items

    cdef object hydrate_at(self, list positions):
        """As `hydrate`, for posts that come from no source."""
        cdef Buffer entries = Buffer.__new__(Buffer)
        for position in positions:
            entries.put_entry(Entry(position, 0, 0))
        return self.hydrate(entries.finish())

    cdef int learn_changes(self) except -1:
        cluster = self.builder.cluster
        self.viewer.just_deleted = cluster.just_deleted or None
        self.privacy = cluster.new_privacy or None
        if self.privacy is not None:
            self.moderation = cluster.new_moderation

    cdef list items_of(self, Span entries):
        cdef list items = []
        cdef Py_ssize_t index
        cdef Item item
        for index in range(entries.size // ENTRY_BYTES):
            item = Item.__new__(Item)
            item.entry, item.verdict = read_entry(entries, index * ENTRY_BYTES), UNKNOWN
            item.post_position = item.entry.position
            if self.membership is not None:
                item.post_position = self.membership.post_of(item.entry)
            self.builder.posts.prefetch(item.post_position)
            items.append(item)
        return items

    cdef int judge(self, Item item) except -1:
        cdef Membership membership = self.membership
        cdef int verdict = SHOW if membership is None else membership.judge_entry(item.entry, True)
        if verdict != SHOW:
            return verdict

        if item.post is None:
            item.post = self.find(item.post_position)
            if item.post is None:
                return UNKNOWN
        if self.seen is not None and not self.seen.owes(item.entry.position, item.arrival()):
            return STALE
        cdef Header post = item.post.header
        cdef uint32_t named = 0
        self.update(&post)
        if membership is not None and not post.is_deleted:
            item.via.size, named = 0, membership.named
            verdict = membership.judge_post(item.entry, item.post, &post, &item.via)
        verdict = max(verdict, judge(self.viewer, self.surface, named, &post))
        if verdict == SHOW and self.filter is not None and not self.filter.passes(item.post):
            return FILTERED
        if verdict != SHOW or not item.post.original or self.surface == AS_QUOTED:
            return verdict

        if item.original is None:
            item.original = self.find(item.post.original)
        # Even if the original is deleted or unreadable, its author may be reason to hide this.
        cdef Header original = (DELETED if item.original is None else item.original).header
        original.is_deleted &= item.original is not None
        original.author = post.original_author
        self.update(&original)
        # Whether a private account's post is for this reader depends on its audience.
        original.author_is_private &= item.original is not None
        verdict = judge_original(
            self.viewer, self.surface, named, &post, item.post.is_repost, &original
        )
        if item.original is None:
            return max(verdict, UNKNOWN)
        if item.post.is_repost and membership is not None:
            verdict = verdict if membership.takes_repost_of(&original) else HIDE
        if verdict == SHOW and self.filter is not None:
            return SHOW if self.filter.passes_original(item.post, item.original) else FILTERED
        return verdict

    cdef CachedPost find(self, uint64_t position):
        cdef CachedPost post = None
        if self.fetched and position in self.fetched:
            post = self.fetched[position]
        else:
            if self.takes_outlines:
                post = self.builder.posts.outlines.get(position, self.builder.now)
            if post is None:
                post = self.builder.posts.get(position, self.builder.now)
            if post is None:
                self.missing.append(position)
        if post is not None and self.viewer.record.keywords.size:
            self.builder.posts.find_words(position, post)
        return post

    cdef int update(self, Header* header) except -1:
        """Applies the recent changes to accounts, and the time."""
        cdef uint64_t now_ms = self.builder.now_ms
        header.is_deleted |= self.viewer.is_deleted(header.author) or 0 < header.expire_ms <= now_ms
        if self.privacy is not None and header.author in self.privacy:
            header.author_is_private = self.privacy[header.author]
            header.author_moderation = self.moderation[header.author]
        header.moderation = state_at(header.moderation, now_ms)
        header.author_moderation = state_at(header.author_moderation, now_ms)
        if self.shows_hidden_replies and header.root_author == self.viewer.number != 0:
            header.is_hidden_reply = False
        if self.privacy is not None and header.root_author:
            header.root_is_private = self.privacy.get(header.root_author, header.root_is_private)
        if self.consulted is not None:
            self.consulted.update((header.author, header.root_author))
            add_feeds(self.consulted, header.audience)
            add_feeds(self.consulted, header.root_audience)


cdef int add_feeds(set accounts, Span audience) except -1:
    """Those whose deletion could hide the post."""
    if kind_of(audience) != PUBLIC:
        for index in range(feed_count(audience)):
            accounts.add(feed_at(audience, index))
