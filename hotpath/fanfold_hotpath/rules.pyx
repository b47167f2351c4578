"""Decides whether a reader may see a post. Every post in every reply has been judged here.

docs/concepts.md has the same table in words. A rule is a predicate and a row.
"""

from libc.stdint cimport uint32_t

from fanfold_hotpath.spans cimport OWN_FLAG


cdef struct Case:
    Header post
    # The user whose profile this is, or 0. Their mute is ignored, since the reader asked for them.
    uint32_t named
    # False for the original of the reader's own post, or of one that they asked for by its ID.
    bint heeds_mutes

ctypedef bint (*Predicate)(Viewer viewer, Case case) except -1

cdef struct Rule:
    Predicate applies
    Verdict verdicts[<int>SURFACES]


cdef bint is_deleted(Viewer viewer, Case case) except -1:
    return case.post.is_deleted


cdef bint by_blocked(Viewer viewer, Case case) except -1:
    return viewer.has_block_with(case.post.author)


cdef bint by_muted(Viewer viewer, Case case) except -1:
    return is_muted(viewer, case, case.post.author)


cdef bint by_private(Viewer viewer, Case case) except -1:
    return case.post.author_is_private and not viewer.follows_even_if_muted(case.post.author)


cdef bint in_private_thread(Viewer viewer, Case case) except -1:
    return (
        case.post.root_is_private
        and case.post.root_author != viewer.number
        and not viewer.follows_even_if_muted(case.post.root_author)
    )


cdef bint replies_to_blocked(Viewer viewer, Case case) except -1:
    cdef Header post = case.post
    return viewer.has_block_with(post.replies_to) or viewer.has_block_with(post.root_author)


cdef bint replies_to_muted(Viewer viewer, Case case) except -1:
    cdef Header post = case.post
    return is_muted(viewer, case, post.replies_to) or is_muted(viewer, case, post.root_author)


cdef bint quotes_blocked(Viewer viewer, Case case) except -1:
    return viewer.has_block_with(case.post.original_author)


cdef bint quotes_muted(Viewer viewer, Case case) except -1:
    return is_muted(viewer, case, case.post.original_author)


cdef inline bint is_muted(Viewer viewer, Case case, uint32_t author) except -1:
    return author and case.heeds_mutes and author != case.named and viewer.mutes(author)


cdef enum:
    RULE_COUNT = 9

cdef Rule RULES[RULE_COUNT]
RULES[:] = [
    #                        at home  replies  profile      by ID  reposted  quoted
    Rule(is_deleted,         [GONE,   GONE,    GONE,        GONE,  HIDE,     BARE]),
    Rule(by_blocked,         [HIDE,   HIDE,    HIDE_AUTHOR, HIDE,  HIDE,     HIDE]),
    Rule(by_muted,           [HIDE,   HIDE,    SHOW,        SHOW,  HIDE,     HIDE]),
    Rule(by_private,         [HIDE,   HIDE,    HIDE_AUTHOR, HIDE,  HIDE,     BARE]),
    Rule(in_private_thread,  [HIDE,   HIDE,    HIDE,        HIDE,  HIDE,     BARE]),
    Rule(replies_to_blocked, [HIDE,   HIDE,    HIDE,        HIDE,  HIDE,     BARE]),
    # A reader who lists a post's replies asked for that thread, so its muted authors hide nothing.
    Rule(replies_to_muted,   [HIDE,   SHOW,    HIDE,        SHOW,  HIDE,     BARE]),
    # These two apply only to an original that is itself a quote. A quote on the page is judged by
    # running its original through the last column.
    Rule(quotes_blocked,     [SHOW,   SHOW,    SHOW,        SHOW,  HIDE,     BARE]),
    Rule(quotes_muted,       [SHOW,   SHOW,    SHOW,        SHOW,  HIDE,     BARE]),
]


cdef int strictest(Viewer viewer, Surface surface, Case case) except -1:
    cdef Verdict verdict = SHOW
    cdef int row
    # Readers see their own posts for as long as those exist.
    if case.post.author == viewer.number and not case.post.is_deleted:
        return SHOW
    for row in range(RULE_COUNT):
        if RULES[row].verdicts[<int>surface] > verdict and RULES[row].applies(viewer, case):
            verdict = RULES[row].verdicts[<int>surface]
    return verdict


cdef int judge(Viewer viewer, Surface surface, Header post) except -1:
    return strictest(viewer, surface, Case(post, 0, True))


cdef int judge_original(
    Viewer viewer, Surface surface, Header post, bint is_repost, Header original
) except -1:
    """The verdict on a repost or a quote, going by the original that it shows."""
    cdef uint32_t named = post.author if surface == ON_A_PROFILE else 0
    cdef Case case = Case(original, named, surface != BY_ID and post.author != viewer.number)
    if is_repost:
        return strictest(viewer, AS_REPOSTED, case)
    cdef int verdict = strictest(viewer, AS_QUOTED, case)
    return BARE if verdict == HIDE and post.author == viewer.number else verdict


cdef int judge_home_entry(Viewer viewer, Entry entry, bint exactly) except -1:
    """Whether an entry belongs in the reader's home feed. It needs no post.

    Unless `exactly` is set, an entry that does not belong may pass, and nothing is queued to be
    confirmed against the exact follows.
    """
    cdef uint32_t replies_to = entry.flags >> 1
    if entry.flags & OWN_FLAG or entry.author == viewer.number:
        return SHOW
    if not follows(viewer, entry.author, exactly):
        return UNFOLLOWED
    if replies_to and replies_to != viewer.number and not follows(viewer, replies_to, exactly):
        return HIDE
    return SHOW


cdef inline bint follows(Viewer viewer, uint32_t author, bint exactly) except -1:
    return viewer.follows(author) if exactly else viewer.may_follow(author)
