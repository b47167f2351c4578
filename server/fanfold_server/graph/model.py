"""What stands between a user and other accounts."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple


class Edge(NamedTuple):
    """One row of a list of follows, requests, blocks or mutes."""

    user_id: str
    target_id: str
    create_time: datetime
    # The listed side's number, which breaks ties in time.
    tiebreak: int


class Hide(StrEnum):
    BLOCK = "block"
    MUTE = "mute"


class Hidden(NamedTuple):
    """Authors who are hidden from a reader. One may be in both sets."""

    # By the reader, or the other way round.
    blocked: frozenset[int] = frozenset()
    muted: frozenset[int] = frozenset()

    @classmethod
    def of(cls, codes: Sequence[int]) -> "Hidden":
        """A code is an author, and then a bit that is set for a block."""
        return cls(
            frozenset(code >> 1 for code in codes if code & 1),
            frozenset(code >> 1 for code in codes if not code & 1),
        )


@dataclass(frozen=True, slots=True)
class Following:
    """Whom a reader follows and hides."""

    # 0 for a reader who is unknown or deleted.
    reader: int
    # Ascending, and without the hidden ones.
    authors: list[int]
    # Those in the pull set: close friends, then by affinity, then by the newer follow.
    celebrities: list[int]
    pull_set_size: int
    muted_follows: Sequence[int] = ()
    # Ascending codes, as `Hidden.of` takes them. None when there are too many to list here.
    hidden: Sequence[int] | None = ()
