"""Entries and segments, as Redis holds them and the page builder reads them."""

import struct
from collections.abc import Iterable, Sequence

from fanfold_server.events.types import PostCreated

# Set on a reader's own post, in their timeline and profile: it needs no follow check. On any other
# entry, the flags' remaining 31 bits are the author whom it replies to, or 0.
OWN_FLAG = 1
ENTRY = struct.Struct(">QII")
FLOOR = struct.Struct(">Q")


def pack_segment(entries: Iterable[Sequence[int]], floor: int = 0) -> bytes:
    """Encodes a segment: its floor, then (position, author, flags) entries, newest first.

    It holds every entry of its source from the floor up, and says nothing about what is below.
    """
    return FLOOR.pack(floor) + b"".join([ENTRY.pack(*entry) for entry in entries])


def floor_of(segment: bytes) -> int:
    return int.from_bytes(segment[: FLOOR.size])


def entry_of(post: PostCreated, is_own: bool = False) -> bytes:
    return ENTRY.pack(post.position, post.author, OWN_FLAG if is_own else post.replies_to << 1)


def collected_post(_: int, high: int, low: int) -> int:
    """The position of the post that an entry of a collection points to: see membership.pyx."""
    return (high - 1) << 32 | low
