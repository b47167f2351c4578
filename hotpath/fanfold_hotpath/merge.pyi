from collections.abc import Collection

BOUNDS_CHECKED: bool

def merge(
    segments: list[bytes], below: int, since: int, limit: int, except_by: Collection[int] = ()
) -> bytes:
    """One segment of the newest `limit` entries with `since <= position < below`.

    Its floor is the `below` for the next call. Raises ValueError for a truncated segment.
    """

def intersect(one: bytes, other: bytes) -> bool:
    """Whether two lists of ascending big-endian 32-bit authors have one in common."""
