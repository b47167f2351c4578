"""Whether a post belongs in a feed. Whether the reader may see it is for the rules to say.

Nothing removes an entry from a cached source, so a source can hold posts that no longer belong.
Each kind of feed checks an entry, which needs no post, and then the post. A verdict of UNFOLLOWED
marks an entry that rebuilding the source would leave out.
"""

from libc.string cimport memcmp

from fanfold_hotpath.audiences cimport PUBLIC, feed_at, feed_count, kind_of
from fanfold_hotpath.fields cimport next_field
from fanfold_hotpath.merge cimport count_from
from fanfold_hotpath.needs cimport Needs
from fanfold_hotpath.rules cimport (
    AT_HOME, BY_ID, HIDE, IN_A_GROUP, IN_A_LIST, SHOW, UNFOLLOWED
)
from fanfold_hotpath.spans cimport FLOOR_BYTES, OWN_FLAG, holds, span_of, take_span
from fanfold_hotpath.wire cimport FEED_IDS

from fanfold_hotpath import need


cdef class Membership:
    cdef uint64_t post_of(self, Entry entry) noexcept:
        return entry.position

    cdef int judge_entry(self, Entry entry, bint exactly) except -1:
        """Unless `exactly` is set, an entry that does not belong may pass, and nothing is queued to
        be confirmed against the exact follows.
        """
        return SHOW

    cdef int judge_post(self, Entry entry, CachedPost post, Header* header, Span* via) except -1:
        """For an entry that has passed. Sets `via` to the ID of a feed that brought it."""
        return SHOW

    cdef bint takes_repost_of(self, Header* original) except -1:
        return True


cdef class InHome(Membership):
    """The reader's own posts, and those that a followed author or a followed group brings."""

    def __cinit__(self, Viewer reader not None):
        self.surface, self.follower = AT_HOME, reader

    cdef int judge_entry(self, Entry entry, bint exactly) except -1:
        cdef int verdict = self.by_author(entry, exactly)
        # An entry is the same whichever source it came by, so only its post can name a group.
        return SHOW if self.follower.record.follows_groups else verdict

    cdef int judge_post(self, Entry entry, CachedPost post, Header* header, Span* via) except -1:
        cdef Viewer reader = self.follower
        cdef int verdict = SHOW, index
        if header.replies_to and header.replies_to != entry.flags >> 1:
            # The entry may be older than the post's link to its thread, so trust the post.
            verdict = self.by_author(Entry(0, header.author, header.replies_to << 1), True)
        elif reader.record.follows_groups:
            verdict = self.by_author(entry, True)
        if verdict == SHOW and post.is_repost and holds(reader.record.no_reposts, header.author):
            verdict = HIDE
        if verdict == SHOW or not reader.record.follows_groups:
            return verdict

        cdef Span rest = header.message, feed_id
        cdef uint32_t feed
        for index in range(feed_count(header.audience)):
            feed = feed_at(header.audience, index)
            if next_field(&rest, FEED_IDS, &feed_id) and not reader.is_deleted(feed):
                if reader.follows(feed):
                    via[0] = feed_id
                    return SHOW
                if reader.may_be_back_from_a_mute(feed):
                    verdict = HIDE
        return verdict

    cdef int by_author(self, Entry entry, bint exactly) except -1:
        cdef Viewer reader = self.follower
        cdef uint32_t replies_to = entry.flags >> 1
        if entry.flags & OWN_FLAG or entry.author == reader.number:
            return SHOW
        if not follows(reader, entry.author, exactly):
            return HIDE if reader.may_be_back_from_a_mute(entry.author) else UNFOLLOWED
        if replies_to and replies_to != reader.number and not follows(reader, replies_to, exactly):
            return HIDE
        return SHOW


cdef class InList(Membership):
    """A list follows its authors as a reader would, and has a timeline of its own."""

    def __cinit__(self, Viewer follower not None):
        self.surface, self.follower = IN_A_LIST, follower

    cdef int judge_entry(self, Entry entry, bint exactly) except -1:
        return SHOW if follows(self.follower, entry.author, exactly) else UNFOLLOWED


cdef class InGroup(Membership):
    def __cinit__(self, str feed_id not None):
        self.surface, self.feed_id = IN_A_GROUP, feed_id.encode()

    cdef int judge_post(self, Entry entry, CachedPost post, Header* header, Span* via) except -1:
        cdef Span rest = header.message, feed_id
        cdef Span own = span_of(self.feed_id)
        while next_field(&rest, FEED_IDS, &feed_id):
            if feed_id.size == own.size and not memcmp(feed_id.data, own.data, own.size):
                return SHOW
        return UNFOLLOWED


cdef class InCollection(Membership):
    """An entry's position is when it was added. Its other 8 bytes are its post's position, plus
    2³² so that they never pass for an author of 0.
    """

    def __cinit__(self, uint32_t owner, Viewer reader not None, Source source not None):
        self.source = source
        # Owners chose each post by its ID, so their own mutes hide none.
        self.surface, self.named = BY_ID if owner == reader.number else IN_A_LIST, owner

    cdef uint64_t post_of(self, Entry entry) noexcept:
        return <uint64_t>(entry.author - 1) << 32 | entry.flags

    cdef int judge_entry(self, Entry entry, bint exactly) except -1:
        """A ranked or popular order may be older than the post's removal.

        This checks the entries that the cache covers, and `removed_among` checks the older ones.
        """
        if not exactly or entry.position < self.source.floor:
            return SHOW
        cdef Span entries = span_of(self.source.segment)
        take_span(&entries, FLOOR_BYTES)
        cdef Py_ssize_t above = count_from(entries, entry.position + 1)
        return SHOW if above < count_from(entries, entry.position) else HIDE

    def removed_among(self, Needs needs not None, list positions not None):
        cdef tuple older = tuple([it for it in positions if it < self.source.floor])
        if not older:
            return ()
        return set(older) - (yield from needs.fetch(need.COLLECTED, (self.source.name, older)))


cdef class InPublic(Membership):
    """The same posts for everyone, even for a reader who may see more."""

    def __cinit__(self):
        self.surface = IN_A_LIST

    cdef int judge_post(self, Entry entry, CachedPost post, Header* header, Span* via) except -1:
        return SHOW if is_public(header) else HIDE

    cdef bint takes_repost_of(self, Header* original) except -1:
        return is_public(original)


cdef bint is_public(Header* header) except -1:
    if header.author_is_private or header.root_is_private:
        return False
    return kind_of(header.audience) == kind_of(header.root_audience) == PUBLIC


cdef inline bint follows(Viewer viewer, uint32_t author, bint exactly) except -1:
    return viewer.follows(author) if exactly else viewer.may_follow(author)
