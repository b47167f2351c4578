"""Counts the bytes of a page that Python builds, so that it can end before it is too large."""

from fanfold_server.infra.limits import MAX_ID_BYTES, MAX_REPLY_BYTES

# For a reply's tokens and counts.
_RESERVED_BYTES = 4_096
# Around each part: its tags and lengths, and its key if it is in a map.
_FRAME_BYTES = MAX_ID_BYTES + 16


class ReplyRoom:
    def __init__(self) -> None:
        self._bytes_left = MAX_REPLY_BYTES - _RESERVED_BYTES

    def takes(self, *part_bytes: int) -> bool:
        """Counts in the messages that one item adds to the reply. False if they do not fit."""
        self._bytes_left -= sum(part_bytes) + len(part_bytes) * _FRAME_BYTES
        return self._bytes_left >= 0
