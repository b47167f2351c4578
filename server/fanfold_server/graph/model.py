"""Follows, blocks and mutes, as the server's Python code holds them."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple, TypeVar

# Two users' numbers: a follower and a followee, or the one who hides and the one who is hidden.
Pair = tuple[int, int]
_User = TypeVar("_User", int, str)


class Follow(NamedTuple):
    """A follow, or a request to follow."""

    requested: bool
    # When it began, since 1970. None for now.
    microseconds: int | None = None
    affinity: float = 0
    close_friend: bool = False
    hide_reposts: bool = False
    # The affinity that it earned before it was imported. Only a new follow takes it.
    earned: float = 0

    def updated(
        self, affinity: float | None, close_friend: bool | None, hide_reposts: bool | None
    ) -> "Follow":
        """None leaves a value as it is."""
        return self._replace(
            # Rounded as Postgres stores it, so that the same value again changes nothing.
            affinity=self.affinity if affinity is None else array("f", [affinity])[0],
            close_friend=self.close_friend if close_friend is None else close_friend,
            hide_reposts=self.hide_reposts if hide_reposts is None else hide_reposts,
        )


class Edge(NamedTuple):
    """One row of a list of follows, requests, blocks or mutes."""

    user_id: str
    target_id: str
    create_time: datetime
    # The listed side's number, which breaks ties in time.
    tiebreak: int
    # When a timed mute ends.
    expire_time: datetime | None = None


class Hide(StrEnum):
    BLOCK = "block"
    MUTE = "mute"

    def directions(self, pair: tuple[_User, _User]) -> list[tuple[_User, _User]]:
        """The (reader, hidden author) pairs that this makes. A block works both ways."""
        return [pair, (pair[1], pair[0])] if self is Hide.BLOCK else [pair]


class Hidden(NamedTuple):
    """Authors who are hidden from a reader. One may be in both sets."""

    # Those whom the reader has blocked, or who have blocked the reader.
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
    # Ascending: the followed authors whose reposts are hidden.
    no_reposts: Sequence[int] = ()
    keywords: Sequence[str] = ()
    follows_groups: bool = False
    # The mute of one of `muted_follows` is timed.
    has_timed_mutes: bool = False
    # How long it is until a timed mute of any kind ends. None if there is none.
    lasts_ms: int | None = None
    # Ascending: the accounts that the reader has asked to follow.
    requested: Sequence[int] = ()
