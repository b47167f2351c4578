"""What the merge and the ranking compute, written for reading."""

import math
from collections import Counter

from fanfold_server.model import ENTRY, floor_of, pack_run


def merge(segments, below, since, limit, except_by=()):
    floor = max([since, *map(floor_of, segments)])
    entries = {entry for segment in segments for entry in ENTRY.iter_unpack(segment[8:])}
    wanted = [it for it in entries if floor <= it[0] < below and it[1] not in except_by]
    wanted.sort(reverse=True)
    reached = wanted[limit][0] + 1 if len(wanted) > limit else min(floor, below)
    return pack_run(wanted[:limit], reached)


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


def spread(entries, page_size, author_limit):
    waiting, placed = list(entries), []
    while waiting:
        recent = [author for _, author, _ in placed[max(0, len(placed) - page_size + 1) :]]
        excess = [max(0, recent.count(author) + 1 - author_limit) for _, author, _ in waiting]
        placed.append(waiting.pop(excess.index(min(excess))))
    return placed


def flooders_among(entries, page_size, author_limit):
    counts = Counter(author for _, author, _ in entries)
    if sum(min(count, author_limit) for count in counts.values()) >= page_size:
        return ()
    return tuple(author for author, count in counts.items() if count >= author_limit)
