"""Who is hidden from a reader, when they are too many for the viewer record.

    | too long: 1 | each code, ascending: 4 ... |

Redis searches it in place, so its length costs a read next to nothing. It has a key of its own, so
that it need not be filled again after every follow, as the viewer record is.
"""

from collections.abc import Sequence
from enum import Enum

from fanfold_server.graph.model import Hidden
from fanfold_server.infra.redis.client import Redis, Script

MAX_CODES = 1_000_000
LIFETIME_SECONDS = 24 * 3600

_SEARCH = Script(__file__, "hidden_search")


class NoList(Enum):
    MISSING = 0
    # It is being filled, is too long, or is on a node that is down.
    UNUSABLE = 1


def encode(codes: bytes) -> bytes:
    return b"\x01" if len(codes) > 4 * MAX_CODES else b"\x00" + codes


async def search(
    redis: Redis, asked: Sequence[tuple[bytes, Sequence[int]]]
) -> list[Hidden | NoList]:
    """For each (list's key, authors), which of those authors are in the list."""
    replies = await redis.trusted.run_all(_SEARCH, [([key], authors) for key, authors in asked])
    return [
        Hidden.of(it) if isinstance(it, list) else NoList.UNUSABLE if it else NoList.MISSING
        for it in replies
    ]
