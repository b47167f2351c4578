"""What the versioned changes of one follow come to, in whatever order they arrived.

The latest change is not enough. Whether asking leads to a follow depends on the account's privacy
at that version, and an affinity lasts only until its follow ends.
"""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from enum import IntEnum, StrEnum
from typing import NamedTuple


class Standing(IntEnum):
    NONE = 0
    REQUESTED = 1
    FOLLOWING = 2


class Move(StrEnum):
    """Stored. Those of one version count in this order."""

    ASK = "ask"
    GRANT = "grant"
    AFFINITY = "affinity"
    CLOSE_FRIEND = "close_friend"
    REJECT = "reject"
    END = "end"
    # An import, or a write with no version, left this standing after the changes so far.
    FOUND = "found"


class Step(NamedTuple):
    version: int
    move: str
    value: float | None = None


class Outcome(NamedTuple):
    standing: Standing = Standing.NONE
    # None where no step has a say.
    affinity: float | None = None
    close_friend: bool | None = None


class Privacy(NamedTuple):
    # (version, is private), ascending, from a version below all others.
    changes: Sequence[tuple[int, bool]]
    now: bool

    def at(self, version: int) -> bool:
        passed = bisect_right(self.changes, (version, True))
        return self.now if passed == len(self.changes) else self.changes[passed - 1][1]


def outcome(steps: Iterable[Step], privacy: Privacy) -> Outcome:
    standing, affinity, close_friend = Outcome()
    for version, move, value in sorted(steps, key=_order):
        match move:
            case Move.ASK if standing != Standing.FOLLOWING:
                standing = Standing.REQUESTED if privacy.at(version) else Standing.FOLLOWING
            case Move.GRANT:
                standing = Standing.FOLLOWING
            case Move.AFFINITY:
                affinity = value
            case Move.CLOSE_FRIEND:
                close_friend = bool(value)
            case Move.REJECT if standing == Standing.REQUESTED:
                standing = Standing.NONE
            case Move.END:
                standing, affinity, close_friend = Standing.NONE, 0, False
            case Move.FOUND:
                standing = Standing(int(value or 0))
    return Outcome(standing, affinity, close_friend)


def worth_keeping(steps: Iterable[Step]) -> list[Step]:
    """Without those that no later arrival can make matter. Of two alike, the later given stays."""
    kept: dict[tuple[str, int], Step] = {}
    for step in sorted(steps, key=_order):
        if step.move == Move.END:
            kept.clear()
        # Each request counts, since the account may have been public at any one of them.
        kept[step.move, step.version if step.move == Move.ASK else 0] = step
    return list(kept.values())


def _order(step: Step) -> tuple[int, int]:
    return step.version, list(Move).index(Move(step.move))
