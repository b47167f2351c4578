"""What the merge and the ranking compute, written for reading."""

import math
from collections import Counter

from fanfold_server.timelines.segments import ENTRY, floor_of, pack_segment


def merge(segments, below, since, limit, except_by=()):
    floor = max([since, *map(floor_of, segments)])
    entries = {entry for segment in segments for entry in ENTRY.iter_unpack(segment[8:])}
    wanted = [it for it in entries if floor <= it[0] < below and it[1] not in except_by]
    wanted.sort(reverse=True)
    reached = wanted[limit][0] + 1 if len(wanted) > limit else min(floor, below)
    return pack_segment(wanted[:limit], reached)


def points(age_ms, counts, taste, is_seen, weights):
    engagement = 0
    if counts:
        worths = weights.reaction_worth, weights.reply_worth, weights.repost_worth
        for worth, total, early in zip(worths, counts[:3], counts[3:], strict=True):
            late = max(0, total - early)
            engagement += worth * (total - late + weights.late_share * late)
    affinity, is_close_friend = taste or (0, False)
    affinity = affinity if math.isfinite(affinity) else 0
    return (
        -age_ms / weights.half_life_ms,
        weights.engagement * math.log2(1 + engagement),
        weights.affinity * math.copysign(math.log2(1 + abs(affinity)), affinity),
        weights.close_friend_boost * is_close_friend,
        -weights.seen_penalty * is_seen,
    )


def spread(pairs, page_size, author_limit):
    waiting, placed = list(range(len(pairs))), []
    while waiting:
        recent = _places([pairs[at] for at in placed[max(0, len(placed) - page_size + 1) :]])
        most = [max(recent[author] for author in pairs[at]) for at in waiting]
        excess = [max(0, places + 1 - author_limit) for places in most]
        placed.append(waiting.pop(excess.index(min(excess))))
    return placed


def flooders_among(pairs, page_size, author_limit):
    page = []
    for authors in pairs:
        if all(_places(page)[author] < author_limit for author in authors):
            page.append(authors)
    if len(page) >= page_size:
        return set()
    return {author for author, places in _places(page).items() if places >= author_limit}


def _places(pairs):
    return Counter(author for authors in pairs for author in set(authors))
