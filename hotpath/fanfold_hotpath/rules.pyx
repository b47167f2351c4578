"""Decides whether a reader may see a post. Every post in every reply has been judged here.

docs/concepts.md has the same table in words. A rule is a predicate and a row.
"""

from fanfold_hotpath cimport keywords
from fanfold_hotpath.audiences cimport (
    FEEDS, NOBODY, PUBLIC, feed_at, feed_count, kind_of, mentioned_in, private_owner_at
)
from fanfold_hotpath.moderation cimport hides
from fanfold_hotpath.spans cimport Span, holds


cdef struct Case:
    Header* post
    # The user whose profile or collection this is, or 0. Their mute is ignored, since the reader
    # asked for them.
    uint32_t named
    # False for the original of the reader's own post, or of one that they asked for by its ID.
    bint heeds_mutes
    # What the rows so far have come to.
    Verdict verdict

ctypedef bint (*Predicate)(Viewer viewer, Case* case) except -1

cdef struct Rule:
    Predicate applies
    Verdict verdicts[<int>SURFACES]


cdef bint is_deleted(Viewer viewer, Case* case) except -1:
    return case.post.is_deleted


cdef bint is_moderated(Viewer viewer, Case* case) except -1:
    return hides(case.post.moderation, case.post.author == viewer.number)


cdef bint by_moderated(Viewer viewer, Case* case) except -1:
    return hides(case.post.author_moderation, case.post.author == viewer.number)


cdef bint is_hidden_reply(Viewer viewer, Case* case) except -1:
    return case.post.is_hidden_reply


cdef bint by_blocked(Viewer viewer, Case* case) except -1:
    return viewer.has_block_with(case.post.author)


cdef bint by_muted(Viewer viewer, Case* case) except -1:
    return is_muted(viewer, case, case.post.author)


cdef bint by_private(Viewer viewer, Case* case) except -1:
    return case.post.author_is_private and not viewer.follows_even_if_muted(case.post.author)


cdef bint not_in_audience(Viewer viewer, Case* case) except -1:
    return not admits(viewer, case.post.audience, case.post.author, case.post.author_is_private)


cdef bint not_in_thread(Viewer viewer, Case* case) except -1:
    cdef Header* post = case.post
    if 0 < post.root_author == viewer.number and kind_of(post.root_audience) == FEEDS:
        # Whoever has left a group no longer sees its replies, even in a thread that they began.
        return not may_read_a_feed(viewer, post.root_audience)
    if post.root_author:
        return not admits(viewer, post.root_audience, post.root_author, post.root_is_private)
    return post.root_audience.size and not admits(
        viewer, post.root_audience, post.author, post.author_is_private
    )


cdef bint replies_to_blocked(Viewer viewer, Case* case) except -1:
    cdef Header* post = case.post
    return viewer.has_block_with(post.replies_to) or viewer.has_block_with(post.root_author)


cdef bint replies_to_muted(Viewer viewer, Case* case) except -1:
    cdef Header* post = case.post
    return is_muted(viewer, case, post.replies_to) or is_muted(viewer, case, post.root_author)


cdef bint quotes_blocked(Viewer viewer, Case* case) except -1:
    return viewer.has_block_with(case.post.original_author)


cdef bint quotes_muted(Viewer viewer, Case* case) except -1:
    return is_muted(viewer, case, case.post.original_author)


cdef bint in_muted_feed(Viewer viewer, Case* case) except -1:
    cdef int index
    cdef uint32_t feed
    for index in range(feed_count(case.post.audience) if case.verdict == SHOW else 0):
        feed = feed_at(case.post.audience, index)
        if is_muted(viewer, case, feed) and not viewer.is_deleted(feed):
            return True
    return False


cdef bint has_muted_keyword(Viewer viewer, Case* case) except -1:
    cdef Span muted = viewer.record.keywords
    if not (muted.size and case.heeds_mutes and case.verdict == SHOW):
        return False
    return keywords.any_among(muted, case.post.words)


cdef inline bint is_muted(Viewer viewer, Case* case, uint32_t author) except -1:
    return author and case.heeds_mutes and author != case.named and viewer.mutes(author)


cdef inline bint admits(Viewer viewer, Span audience, uint32_t author, bint is_private) except -1:
    cdef int kind = kind_of(audience)
    if (kind == PUBLIC and not is_private) or author == viewer.number:
        return True
    if holds(mentioned_in(audience), viewer.number) and not viewer.is_deleted(author):
        return True
    if kind != FEEDS:
        return viewer.follows_even_if_muted(author)
    return may_read_a_feed(viewer, audience)


cdef bint may_read_a_feed(Viewer viewer, Span audience) except -1:
    cdef int index
    for index in range(feed_count(audience)):
        if may_read_feed(viewer, feed_at(audience, index), private_owner_at(audience, index)):
            return True
    return False


cdef bint may_read_feed(Viewer viewer, uint32_t feed, uint32_t private_owner) except -1:
    """`private_owner` is 0 for a public feed."""
    return private_owner != NOBODY and not viewer.is_deleted(feed) and (
        not private_owner or private_owner == viewer.number or viewer.follows_even_if_muted(feed)
    )


cdef enum:
    RULE_COUNT = 15
    # Only this many rows, the first, apply to a reader's own posts.
    OWN_RULE_COUNT = 3

cdef Rule RULES[RULE_COUNT]
RULES[:] = [
    #                        home  replies profile     group list  by ID repost quote
    Rule(is_deleted,         [GONE, GONE,  GONE,        GONE, GONE, GONE, HIDE, BARE]),
    # Unlike deleted posts, these stay in their sources, so they can come back in their places.
    Rule(is_moderated,       [HIDE, HIDE,  HIDE,        HIDE, HIDE, HIDE, HIDE, BARE]),
    Rule(by_moderated,       [HIDE, HIDE,  HIDE_AUTHOR, HIDE, HIDE, HIDE, HIDE, BARE]),
    Rule(is_hidden_reply,    [SHOW, HIDE,  SHOW,        SHOW, SHOW, SHOW, SHOW, SHOW]),
    Rule(by_blocked,         [HIDE, HIDE,  HIDE_AUTHOR, HIDE, HIDE, HIDE, HIDE, HIDE]),
    Rule(by_muted,           [HIDE, HIDE,  SHOW,        HIDE, HIDE, SHOW, HIDE, HIDE]),
    # A private account's whole profile is hidden. Elsewhere, the next row decides post by post.
    Rule(by_private,         [SHOW, SHOW,  HIDE_AUTHOR, SHOW, SHOW, SHOW, SHOW, SHOW]),
    Rule(not_in_audience,    [HIDE, HIDE,  HIDE,        HIDE, HIDE, HIDE, HIDE, BARE]),
    Rule(not_in_thread,      [HIDE, HIDE,  HIDE,        HIDE, HIDE, HIDE, HIDE, BARE]),
    Rule(replies_to_blocked, [HIDE, HIDE,  HIDE,        HIDE, HIDE, HIDE, HIDE, BARE]),
    # A reader who lists a post's replies asked for that thread, so its muted authors hide nothing.
    Rule(replies_to_muted,   [HIDE, SHOW,  HIDE,        HIDE, HIDE, SHOW, HIDE, BARE]),
    # These two apply only to an original that is itself a quote. A quote on the page is judged by
    # running its original through the last column.
    Rule(quotes_blocked,     [SHOW, SHOW,  SHOW,        SHOW, SHOW, SHOW, HIDE, BARE]),
    Rule(quotes_muted,       [SHOW, SHOW,  SHOW,        SHOW, SHOW, SHOW, HIDE, BARE]),
    # These two come last, and look only into a post that would be shown. Hiding a quote for what
    # its hidden original holds would tell the reader what that is.
    Rule(in_muted_feed,      [HIDE, SHOW,  SHOW,        SHOW, HIDE, SHOW, HIDE, HIDE]),
    Rule(has_muted_keyword,  [HIDE, HIDE,  HIDE,        HIDE, HIDE, SHOW, HIDE, HIDE]),
]


cdef int strictest(Viewer viewer, Surface surface, Case case) except -1:
    cdef int row
    for row in range(OWN_RULE_COUNT if case.post.author == viewer.number else RULE_COUNT):
        if RULES[row].verdicts[<int>surface] > case.verdict and RULES[row].applies(viewer, &case):
            case.verdict = RULES[row].verdicts[<int>surface]
    return case.verdict


cdef bint may_see_account(Viewer viewer, uint32_t account, int moderation) except -1:
    """Its name and picture, which even a private or a muted account shows."""
    return not (
        viewer.is_deleted(account)
        or hides(moderation, account == viewer.number)
        or viewer.has_block_with(account)
    )


cdef int judge(Viewer viewer, Surface surface, uint32_t named, Header* post) except -1:
    return strictest(viewer, surface, Case(post, named, True, SHOW))


cdef int judge_original(
    Viewer viewer, Surface surface, uint32_t named, Header* post, bint is_repost, Header* original
) except -1:
    """The verdict on a repost or a quote, going by the original that it shows."""
    named = post.author if surface == ON_A_PROFILE else named
    cdef Case case = Case(original, named, surface != BY_ID and post.author != viewer.number, SHOW)
    if is_repost:
        return strictest(viewer, AS_REPOSTED, case)
    cdef int verdict = strictest(viewer, AS_QUOTED, case)
    return BARE if verdict == HIDE and post.author == viewer.number else verdict
