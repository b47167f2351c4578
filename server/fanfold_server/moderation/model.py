"""The decisions of moderators, and of the authors who hide replies from their threads."""

from enum import IntEnum, StrEnum
from typing import NamedTuple

MAX_REASON_BYTES = 1_024


class Kind(StrEnum):
    """What a decision is about. These values are stored in Postgres."""

    USER = "user"
    POST = "post"
    # A reply's place in its thread. It is VISIBLE or HIDDEN.
    REPLY = "reply"


class State(IntEnum):
    """From the mildest to the strictest. The numbers are those of feed.proto, and are stored."""

    VISIBLE = 1
    AUTHOR_ONLY = 2
    HIDDEN = 3


# A kind, and the ID of a user or a post.
Key = tuple[Kind, str]


class Decision(NamedTuple):
    kind: Kind
    # The ID of the user or the post.
    subject: str
    state: State
    reason: str = ""
    # When the state ends by itself, in Unix milliseconds.
    expire_ms: int | None = None
    # The highest `source_version` that has been applied to the subject.
    version: int | None = None
    # The number of the user, or of the post's author. 0 if the post was not stored yet.
    account: int = 0
    is_imported: bool = False
    # When it was made, since 1970. None for now.
    microseconds: int | None = None

    @property
    def key(self) -> Key:
        return self.kind, self.subject

    @property
    def ruling(self) -> tuple[State, str, int | None]:
        """Two decisions with the same ruling have the same effect."""
        return self.state, self.reason, self.expire_ms

    def at(self, now_ms: int) -> "Decision":
        """What it has come to by then."""
        if self.expire_ms is None or self.expire_ms > now_ms:
            return self
        return self._replace(state=State.VISIBLE, reason="", expire_ms=None)
