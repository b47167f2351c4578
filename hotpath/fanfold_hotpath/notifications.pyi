from collections.abc import Iterable, Set

from fanfold_hotpath.builder import Read

def check(unread: bytes, deleted: Set[int]) -> bytes:
    """Returns the value. Raises ValueError if it is malformed, or names a deleted account."""

class ShownRead(Read):
    """Its reply has the Item of each post that the user may see, by position."""

    def __init__(self, user_id: str, positions: Iterable[int], /) -> None: ...

class BadgeRead(Read):
    """Its reply is the number of unread groups of these types, up to 100."""

    # If set, this is counted in place of the cached value.
    unread: bytes | None
    # If set, this collects the authors on whose posts and accounts the count depends.
    consulted: set[int] | None

    def __init__(self, user_id: str, types: Iterable[int], /) -> None: ...
