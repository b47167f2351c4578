from libc.stdint cimport uint32_t, uint64_t

from fanfold_hotpath.posts cimport CachedPost, Header
from fanfold_hotpath.rules cimport Surface
from fanfold_hotpath.segments cimport Source
from fanfold_hotpath.spans cimport Entry, Span
from fanfold_hotpath.viewer cimport Viewer


cdef class Membership:
    # The column of the rules that its posts are judged by.
    cdef Surface surface
    # A user whose mute is ignored here, since the reader asked for them by name. Otherwise 0.
    cdef uint32_t named
    # Whose follows say what belongs: the reader's, or a list's own. Otherwise None.
    cdef Viewer follower

    cdef uint64_t post_of(self, Entry entry) noexcept
    cdef int judge_entry(self, Entry entry, bint exactly) except -1
    cdef int judge_post(self, Entry entry, CachedPost post, Header* header, Span* via) except -1
    cdef bint takes_repost_of(self, Header* original) except -1


cdef class InHome(Membership):
    cdef int by_author(self, Entry entry, bint exactly) except -1


cdef class InList(Membership):
    pass


cdef class InGroup(Membership):
    cdef bytes feed_id


cdef class InCollection(Membership):
    cdef Source source


cdef class InPublic(Membership):
    pass
