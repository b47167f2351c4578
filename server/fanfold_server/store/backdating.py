"""Positions for posts that bring their own time.

They depend only on the time and the post's ID, so posts of one millisecond have the same order
however they arrive.
"""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

from fanfold_server.model import SEQUENCE_BITS
from fanfold_server.store.database import Connection

_TAKEN = "SELECT ARRAY(SELECT position FROM fanfold.posts WHERE position = ANY ($1::bigint[]))"
_ATTEMPTS = 32
_ATTEMPTS_IN_MICROSECOND = 4
# A sequence is the microsecond and then this many bits of hash, or all hash where there is none.
_HASH_BITS = 10


class Wish(NamedTuple):
    post_id: str
    # Since 1970.
    microseconds: int
    sequence: int | None = None


async def free_positions(connection: Connection, wishes: Sequence[Wish]) -> list[int | None]:
    """None where nearly all of the million positions of that millisecond are taken."""
    found: list[int | None] = [None] * len(wishes)
    waiting, taken = range(len(wishes)), set[int]()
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
    milliseconds, microsecond = divmod(wish.microseconds, 1000)
    if wish.sequence is not None and not attempt:
        return milliseconds << SEQUENCE_BITS | wish.sequence
    digest = hashlib.blake2b(f"{attempt} {wish.post_id}".encode(), digest_size=4).digest()
    sequence = int.from_bytes(digest) % (1 << SEQUENCE_BITS)
    if microsecond and attempt < _ATTEMPTS_IN_MICROSECOND:
        sequence = microsecond << _HASH_BITS | sequence % (1 << _HASH_BITS)
    return milliseconds << SEQUENCE_BITS | sequence
