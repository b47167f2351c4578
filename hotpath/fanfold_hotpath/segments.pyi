"""Each decoder raises ValueError for malformed bytes."""

from typing import Any

class Source:
    kind: str
    name: Any
    segment: bytes
    floor: int
    is_being_rebuilt: bool

    def __init__(self, kind: str, name: Any, segment: bytes) -> None: ...

def unknown_timeline(user_id: str, is_being_rebuilt: bool) -> Source: ...
def packed_timeline(user_id: str, head: bytes, is_whole: bool) -> Source | None: ...
def zset_timeline(user_id: str, members: list[bytes], is_whole: bool) -> Source | None: ...
