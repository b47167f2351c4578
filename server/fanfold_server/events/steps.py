"""Sorts the writes of a transaction into steps, each of which one function applies at once.

A write joins an earlier step of its kind only if it has nothing in common with the steps between.
So a mixed batch takes a few steps, and has the effect of making its writes in their order.
"""

from collections.abc import Hashable, Sequence

from fanfold_server.events.changes import Change, Write


class _Step:
    def __init__(self, write: Write[Change]) -> None:
        change = write.change
        self.writes = [write]
        self.is_live = write.version is None
        self.kind = change.apply, self.is_live
        self.reaches_far = change.reaches_far()
        self.owned: set[Hashable] = {*change.owned()}
        if change.request_id:
            self.owned.add(("request", change.user_id, change.request_id))
        self.named = self.owned.union(write.users, map(post_named, change.post_ids()))

    def can_take(self, other: "_Step") -> bool:
        return (
            self.kind == other.kind
            and self.owned.isdisjoint(other.named)
            and self.named.isdisjoint(other.owned)
        )

    def must_come_before(self, other: "_Step") -> bool:
        # Only a live write is judged by which posts its user can see.
        return (
            (self.reaches_far and other.is_live)
            or (other.reaches_far and self.is_live)
            or not self.named.isdisjoint(other.named)
            # A post and its repost are two names for one thing, which only `apply` can tell.
            or self.kind[0] is other.kind[0]
        )

    def take(self, other: "_Step") -> None:
        self.writes += other.writes
        self.owned |= other.owned
        self.named |= other.named
        self.reaches_far |= other.reaches_far


def post_named(post_id: str) -> Hashable:
    """For `Change.owned`."""
    return "post", post_id


def in_steps(writes: Sequence[Write[Change]]) -> list[list[Write[Change]]]:
    steps: list[_Step] = []
    for new in map(_Step, writes):
        earlier = (it for it in reversed(steps) if it.can_take(new) or it.must_come_before(new))
        if (step := next(earlier, None)) and step.can_take(new):
            step.take(new)
        else:
            steps.append(new)
    return [step.writes for step in steps]
