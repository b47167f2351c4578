"""The events and the acts that changes of follows come to."""

from typing import NamedTuple

from fanfold.v1 import admin_pb2 as pb
from fanfold.v1.feed_pb2 import (
    NOTIFICATION_TYPE_FOLLOW,
    NOTIFICATION_TYPE_FOLLOW_APPROVED,
    NOTIFICATION_TYPE_FOLLOW_REQUEST,
)
from fanfold_server.events.reports import Act, LogEvent
from fanfold_server.graph.history import Standing
from fanfold_server.graph.model import Pair
from fanfold_server.infra.feed_ids import feed_of

_BY_FOLLOWER = {
    Standing.NONE: pb.EVENT_TYPE_UNFOLLOWED,
    Standing.REQUESTED: pb.EVENT_TYPE_FOLLOW_REQUESTED,
    Standing.FOLLOWING: pb.EVENT_TYPE_FOLLOWED,
}


class Moved(NamedTuple):
    """A follow that has changed. If its standing is the same, its settings have."""

    pair: Pair
    old: Standing
    new: Standing

    def event(self, follower_id: str, followee_id: str) -> LogEvent:
        """As the follower's own change."""
        is_update = self.old == self.new
        kind = pb.EVENT_TYPE_FOLLOW_UPDATED if is_update else _BY_FOLLOWER[self.new]
        return event_about(kind, follower_id, followee_id)

    def answer(self) -> int | None:
        """Its event's type as the followee's change, if the followee can have made it."""
        if self.new == Standing.NONE:
            was_request = self.old == Standing.REQUESTED
            return pb.EVENT_TYPE_FOLLOW_REJECTED if was_request else pb.EVENT_TYPE_FOLLOWER_REMOVED
        is_approval = self.old != self.new == Standing.FOLLOWING
        return pb.EVENT_TYPE_FOLLOW_APPROVED if is_approval else None

    def acts_undone(self) -> list[Act]:
        follower, followee = self.pair
        if self.old in (self.new, Standing.NONE):
            return []
        if self.old == Standing.REQUESTED:
            return [Act(NOTIFICATION_TYPE_FOLLOW_REQUEST, follower, followee, stands=False)]
        return [
            Act(NOTIFICATION_TYPE_FOLLOW, follower, followee, stands=False),
            Act(NOTIFICATION_TYPE_FOLLOW_APPROVED, followee, follower, stands=False),
        ]

    def acts(self, followee_id: str, is_by_followee: bool = False) -> list[Act]:
        acts, (follower, followee) = self.acts_undone(), self.pair
        if self.new in (self.old, Standing.NONE):
            return acts
        if self.new == Standing.REQUESTED:
            acts.append(Act(NOTIFICATION_TYPE_FOLLOW_REQUEST, follower, followee))
        elif is_by_followee:
            acts.append(Act(NOTIFICATION_TYPE_FOLLOW_APPROVED, followee, follower))
        elif not feed_of(followee_id):
            acts.append(Act(NOTIFICATION_TYPE_FOLLOW, follower, followee))
        return acts


def event_about(kind: int, user_id: str, account_id: str) -> LogEvent:
    """The account is another user's, or a feed's."""
    if feed_id := feed_of(account_id):
        return LogEvent(kind, user_id, feed_id=feed_id)
    return LogEvent(kind, user_id, account_id)
