from libc.stdint cimport uint32_t

from fanfold_hotpath.posts cimport Header
from fanfold_hotpath.viewer cimport Viewer


# From the mildest to the strictest. Where several rules apply, the strictest wins.
cdef enum Verdict:
    SHOW
    # A quote is shown without its original.
    BARE
    # It, or its original, cannot be read, so the page must stop here.
    UNKNOWN
    HIDE
    # The reader may see it, but the request's filter leaves it out.
    FILTERED
    # Hidden with all of its author's posts, so their profile need not be read further.
    HIDE_AUTHOR
    # A refresh found it while looking for back-dated posts, but it is not new to the client.
    STALE
    # These two mark *dead* entries, which rebuilding the source would leave out.
    UNFOLLOWED
    GONE


# Where a post is being shown. These are the columns of the table in rules.pyx.
cdef enum Surface:
    AT_HOME
    AMONG_REPLIES
    ON_A_PROFILE
    IN_A_GROUP
    # Also among all public posts, and in another user's collection.
    IN_A_LIST
    BY_ID
    AS_REPOSTED
    AS_QUOTED
    SURFACES


cdef int judge(Viewer viewer, Surface surface, uint32_t named, Header* post) except -1
cdef int judge_original(
    Viewer viewer, Surface surface, uint32_t named, Header* post, bint is_repost, Header* original
) except -1
cdef bint may_see_account(Viewer viewer, uint32_t account, int moderation) except -1
cdef bint may_read_feed(Viewer viewer, uint32_t feed, uint32_t private_owner) except -1
