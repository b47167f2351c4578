"""Encodes a reader's newest reactions. The page builder's reactions.pyx gives their layout."""

from collections.abc import Sequence

NONE = b"\n0 \n"


def encode(newest: Sequence[tuple[int, str]], cap: int) -> bytes:
    """A reaction past the cap proves that there are more, and sets the floor just above itself."""
    floor = newest[cap][0] + 1 if len(newest) > cap else 0
    lines = [f"{position} {kind}" for position, kind in newest[:cap]]
    return "\n".join(["", *lines, f"{floor} ", ""]).encode()
