# Reads the moderation of a post or an account, as cached values hold it. It is 0 for none.
#
#     | when it ends, in Unix milliseconds: 62 bits | its state: 2 bits |

from libc.stdint cimport uint64_t

cdef enum:
    # These are the numbers of feed.proto's ModerationState.
    AUTHOR_ONLY = 2
    HIDDEN = 3


cdef inline int state_at(uint64_t moderation, uint64_t now_ms) noexcept nogil:
    """0 once it has ended, so that no job is needed to end it."""
    return moderation & 3 if moderation >> 2 > now_ms else 0


cdef inline bint hides(uint64_t state, bint is_own) noexcept nogil:
    return state == HIDDEN or (state == AUTHOR_ONLY and not is_own)
