"""Works out a follow's state from its versioned changes, in whatever order they arrived.

The latest change is not enough. Whether asking leads to a follow depends on the account's privacy
at that version, and an affinity lasts only until its follow ends.
"""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from enum import IntEnum, StrEnum
from typing import NamedTuple


class Standing(IntEnum):
    """Where a follow stands. The numbers are stored."""

    NONE = 0
    REQUESTED = 1
    FOLLOWING = 2


class Move(StrEnum):
    """What a step does. The values are stored, and steps of one version apply in this order."""

    ASK = "ask"
    GRANT = "grant"
    AFFINITY = "affinity"
    CLOSE_FRIEND = "close_friend"
    HIDE_REPOSTS = "hide_reposts"
    REJECT = "reject"
    END = "end"
    # An import, or a write with no version, set the standing to the step's value.
    FOUND = "found"


class Step(NamedTuple):
    version: int
    move: str
    value: float | None = None


class Outcome(NamedTuple):
    standing: Standing = Standing.NONE
    # None where no step sets the value.
    affinity: float | None = None
    close_friend: bool | None = None
    hide_reposts: bool | None = None


class Privacy(NamedTuple):
    # (version, is private), ascending, from a version below all others.
    changes: Sequence[tuple[int, bool]]
    now: bool

    def at(self, version: int) -> bool:
        passed = bisect_right(self.changes, (version, True))
        return self.now if passed == len(self.changes) else self.changes[passed - 1][1]


PUBLIC, PRIVATE = Privacy((), now=False), Privacy((), now=True)


def outcome(steps: Iterable[Step], privacy: Privacy) -> Outcome:
    # Replay the steps in version order.
    standing, affinity, close_friend, hide_reposts = Outcome()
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
            case Move.HIDE_REPOSTS:
                hide_reposts = bool(value)
            case Move.REJECT if standing == Standing.REQUESTED:
                standing = Standing.NONE
            case Move.END:
                standing, affinity, close_friend, hide_reposts = Standing.NONE, 0, False, False
            case Move.FOUND:
                standing = Standing(int(value or 0))
    return Outcome(standing, affinity, close_friend, hide_reposts)


def worth_keeping(steps: Iterable[Step]) -> list[Step]:
    """Drops the steps that can no longer affect the outcome, whatever arrives later.

    Of two steps with the same move and version, the one that was given later stays.
    """
    kept: dict[tuple[str, int], Step] = {}
    for step in sorted(steps, key=_order):
        if step.move == Move.END:
            kept.clear()
        # Each request counts, since the account may have been public at any one of them.
        kept[step.move, step.version if step.move == Move.ASK else 0] = step
    return list(kept.values())


def _order(step: Step) -> tuple[int, int]:
    return step.version, list(Move).index(Move(step.move))
