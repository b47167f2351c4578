"""Chooses positions for back-dated posts: those that come with their own `create_time`.

They depend only on the time, the post's ID and the posts that it names, so posts of one millisecond
have the same order however they arrive.
"""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

from fanfold_server.infra.positions import SEQUENCE_BITS
from fanfold_server.infra.postgres.database import Connection

_TAKEN = "SELECT ARRAY(SELECT position FROM fanfold.posts WHERE position = ANY ($1::bigint[]))"
_ATTEMPTS = 32
_ATTEMPTS_IN_MICROSECOND = 4
# A sequence is the microsecond and then this many bits of hash. It is all hash if the time is in
# whole milliseconds.
_HASH_BITS = 10
# A reply that is dated up to this much before its parent is moved to just after it. Times in whole
# seconds can cause that.
MAX_SHIFT_MS = 1_000
# A post that moves takes up to 1/128 of the room left, so a deep thread stays in its millisecond.
_STEP_BITS = 7


class Wish(NamedTuple):
    """What a back-dated post's position must satisfy."""

    post_id: str
    # Since 1970.
    microseconds: int
    sequence: int | None = None
    # The positions of the posts that it replies to, quotes or reposts.
    links: Sequence[int] = ()
    # A repost always sorts after its original, or a feed would show both.
    is_repost: bool = False
    # The position of the earliest post that names it, if any were stored before it.
    first_reply: int | None = None


async def free_positions(
    connection: Connection, wishes: Sequence[Wish], taken: set[int]
) -> list[int | None]:
    """An unused position for each wish, or None if its millisecond has almost none left.

    `taken` has the positions that are given out and not yet stored. The new ones are added to it.
    """
    found: list[int | None] = [None] * len(wishes)
    waiting = range(len(wishes))
    for attempt in range(_ATTEMPTS):
        candidates = {at: _candidate(wishes[at], attempt) for at in waiting if not found[at]}
        if not candidates:
            break
        taken.update(await connection.fetchval(_TAKEN, list(candidates.values())))
        for at, position in candidates.items():
            if position not in taken:
                found[at] = position
                taken.add(position)
    return found


def _candidate(wish: Wish, attempt: int) -> int:
    digest = hashlib.blake2b(f"{attempt} {wish.post_id}".encode(), digest_size=4).digest()
    noise, (milliseconds, microsecond) = int.from_bytes(digest), divmod(wish.microseconds, 1000)
    start, sequence = milliseconds << SEQUENCE_BITS, noise % (1 << SEQUENCE_BITS)
    if wish.sequence is not None and not attempt:
        sequence = wish.sequence
    elif microsecond and attempt < _ATTEMPTS_IN_MICROSECOND:
        sequence = microsecond << _HASH_BITS | sequence % (1 << _HASH_BITS)
    if wish.first_reply and 0 < (room := wish.first_reply - start) <= sequence:
        sequence = room - 1 - noise % min(room, _step(room, attempt))
    latest = start + (MAX_SHIFT_MS << SEQUENCE_BITS)
    above = max((link for link in wish.links if wish.is_repost or link < latest), default=0)
    if start | sequence > above:
        return start | sequence
    return above + 1 + noise % _step(-(above + 1) % (1 << SEQUENCE_BITS), attempt)


def _step(room: int, attempt: int) -> int:
    return min(max(room >> _STEP_BITS, 1) << attempt, 1 << SEQUENCE_BITS)
