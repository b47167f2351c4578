"""Decides whether a reader may see a post. Every post in every reply has been judged here.

docs/social.md has the same table in words. A rule is a predicate and a row.
"""

from libc.stdint cimport uint32_t

from fanfold_hotpath.spans cimport OWN_FLAG


cdef struct Case:
    Header post
    # It is an original, and the repost or quote of it has the same author.
    bint is_shared_by_its_author

ctypedef bint (*Predicate)(Viewer viewer, Case case) except -1

cdef struct Rule:
    Predicate applies
    Verdict verdicts[<int>SURFACES]


cdef bint is_deleted(Viewer viewer, Case case) except -1:
    return case.post.is_deleted


cdef bint by_blocked(Viewer viewer, Case case) except -1:
    return viewer.has_block_with(case.post.author)


cdef bint by_muted(Viewer viewer, Case case) except -1:
    # On a muted author's profile, their reposts of their own posts show like the rest.
    return not case.is_shared_by_its_author and viewer.mutes(case.post.author)


cdef bint by_private(Viewer viewer, Case case) except -1:
    return case.post.author_is_private and not viewer.follows_even_if_muted(case.post.author)


cdef bint replies_to_blocked(Viewer viewer, Case case) except -1:
    return viewer.has_block_with(case.post.replies_to)


cdef bint quotes_blocked(Viewer viewer, Case case) except -1:
    return viewer.has_block_with(case.post.original_author)


cdef enum:
    RULE_COUNT = 6

cdef Rule RULES[RULE_COUNT]
RULES[:] = [
    #                        in a feed  by name      reposted  quoted
    Rule(is_deleted,         [GONE,     GONE,        HIDE,     BARE]),
    Rule(by_blocked,         [HIDE,     HIDE_AUTHOR, HIDE,     HIDE]),
    Rule(by_muted,           [HIDE,     SHOW,        HIDE,     HIDE]),
    Rule(by_private,         [HIDE,     HIDE_AUTHOR, HIDE,     BARE]),
    Rule(replies_to_blocked, [HIDE,     HIDE,        HIDE,     BARE]),
    # A quote that is met itself is judged by its original, in the last column of `by_blocked`.
    Rule(quotes_blocked,     [SHOW,     SHOW,        HIDE,     BARE]),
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
    return strictest(viewer, surface, Case(post, False))


cdef int judge_original(Viewer viewer, Header post, bint is_repost, Header original) except -1:
    """What becomes of a repost or a quote, for the sake of its original."""
    cdef Case case = Case(original, original.author == post.author)
    if is_repost:
        return strictest(viewer, AS_REPOSTED, case)
    cdef int verdict = strictest(viewer, AS_QUOTED, case)
    return BARE if verdict == HIDE and post.author == viewer.number else verdict


cdef int judge_home_entry(Viewer viewer, Entry entry, bint exactly) except -1:
    """Whether an entry belongs in the reader's home feed. It needs no post.

    Unless `exactly`, an entry that does not belong may pass, and no question is opened.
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
