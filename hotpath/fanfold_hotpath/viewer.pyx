"""Answers the rules' questions about one reader: whom they follow, block and mute.

For most readers the viewer record has every answer. It does not if it has a Bloom filter, whose
maybes must be confirmed, or if there are too many blocks and mutes to list. Then the answer is a
guess, and the question stays open until it is looked up:

    judge the posts ──▶ any open questions? ──no──▶ the verdicts stand
           ▲                    │ yes
           └──── learn ◀───── ask
"""

cimport cython

from fanfold_hotpath.spans cimport holds

from fanfold_hotpath import need

cdef enum:
    MUTED = 1
    BLOCKED = 2


@cython.final
cdef class Viewer:
    def __cinit__(self, ViewerRecord record not None):
        self.record, self.number = record, record.number
        if record.has_filter:
            self.followed, self.maybes, self.unconfirmed = {}, set(), set()
        if not record.lists_hidden:
            self.hidden, self.unsearched = {}, set()

    cdef bint may_follow(self, uint32_t author) except -1:
        """False is certain, but True may be wrong. Unlike `follows`, it opens no question."""
        if not self.record.has_filter:
            return holds(self.record.follows, author)
        cdef object key = author
        if self.asks_filter and key not in self.followed and key not in self.maybes:
            if self.record.may_follow(author):
                self.maybes.add(key)
            else:
                self.followed[key] = False
        return self.followed.get(key, True)

    cdef bint follows(self, uint32_t author) except -1:
        """False for a muted author."""
        if not self.may_follow(author):
            return False
        if self.record.has_filter and author not in self.followed:
            self.unconfirmed.add(author)
        return True

    cdef bint follows_even_if_muted(self, uint32_t author) except -1:
        return holds(self.record.muted_authors, author) or self.follows(author)

    cdef bint may_be_back_from_a_mute(self, uint32_t author) noexcept:
        """A timeline keeps the posts that a timed mute hides, so that they show when it ends."""
        return self.record.has_timed_mutes and holds(self.record.muted_authors, author)

    cdef bint is_deleted(self, uint32_t account) except -1:
        return self.just_deleted is not None and account in self.just_deleted

    cdef bint has_block_with(self, uint32_t author) except -1:
        """True if either of the two has blocked the other."""
        return author != 0 and self.hiding_of(author) & BLOCKED != 0

    cdef bint mutes(self, uint32_t author) except -1:
        return self.hiding_of(author) & MUTED != 0

    cdef int hiding_of(self, uint32_t author) except -1:
        if self.record.lists_hidden:
            return (
                MUTED * holds(self.record.hidden_codes, 2 * author)
                | BLOCKED * holds(self.record.hidden_codes, 2 * author + 1)
            )
        # The follows leave out hidden authors, so most pages need no search of the hidden list.
        if author == self.number or self.follows(author):
            return 0
        if author not in self.hidden:
            self.unsearched.add(author)
        return self.hidden.get(author, 0)

    cdef bint ask(self, Needs needs) except -1:
        """Asks the open questions. False if there is none."""
        self.follows_key = self.hidden_key = None
        if self.unconfirmed:
            self.follows_key = self.record.user_id, tuple(self.unconfirmed)
            needs.ask(need.FOLLOWS, self.follows_key)
            self.unconfirmed.clear()
        if self.unsearched:
            self.hidden_key = self.record, tuple(self.unsearched)
            needs.ask(need.HIDDEN, self.hidden_key)
            self.unsearched.clear()
        return self.follows_key is not None or self.hidden_key is not None

    cdef int learn(self, Needs needs) except -1:
        if self.follows_key is not None:
            followed = needs.require(need.FOLLOWS, self.follows_key)
            for author in self.follows_key[1]:
                self.followed[author] = author in followed
        if self.hidden_key is not None:
            blocked, muted = needs.require(need.HIDDEN, self.hidden_key)
            for author in self.hidden_key[1]:
                self.hidden[author] = BLOCKED * (author in blocked) | MUTED * (author in muted)
