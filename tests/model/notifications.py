"""Acts, and the notifications that they become. Who may see one is for `sight` to say."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

FOLLOW_TYPES = ("FOLLOW", "FOLLOW_REQUEST", "FOLLOW_APPROVED")
TYPES = (*FOLLOW_TYPES, "REACTION", "REPLY", "REPOST", "QUOTE", "MENTION")


class Act(NamedTuple):
    actor: str
    recipient: str
    type: str
    # The post that its group shows, or the feed that it is about.
    post: object = None
    feed: str = ""


@dataclass(eq=False)
class Notification:
    act: Act
    # Its place among all that have come, from 1.
    number: int
    day: int
    # The post that the recipient must be able to see: the act's, or a repost of it.
    through: object
    undone: bool = False

    @property
    def group(self):
        act = self.act
        return act.type, act.post, act.feed, self.day if act.type in FOLLOW_TYPES else None


class _Change(NamedTuple):
    tick: int
    act: Act
    stands: bool
    through: object = None


def acts_of(post, mentions):
    """One for each user whom it concerns. The later reasons here take the place of the earlier."""
    reasons = dict.fromkeys(mentions, "MENTION")
    if post.original:
        reasons[post.original.author] = "REPOST" if post.is_repost else "QUOTE"
    if post.parent:
        reasons[post.parent.author] = "REPLY"
    return [Act(post.author, user, reason, post.subject) for user, reason in reasons.items()]


class Notifications:
    def __init__(self, tick):
        # The day on which the notifier's next batch counts as made.
        self.day = 0
        self.all = {}
        # By (user, type), the number up to which they may have read, and up to which they have.
        self.marks = defaultdict(int)
        self.sure_marks = defaultdict(int)
        self._waiting = []
        self._tick = tick

    def make(self, acts, through=None, began=None):
        """The acts of one write. A slow commit keeps the place that it had when it `began`."""
        tick = self._tick() if began is None else began
        self._waiting += [
            _Change(tick, act, True, through) for act in acts if act.actor != act.recipient
        ]

    def undo(self, acts):
        tick = self._tick()
        self._waiting += [_Change(tick, act, False) for act in acts]

    def take_batch(self, is_deleted, reached):
        """Applies each act's last change. Gives the new notifications, in a list for each write."""
        changes, self._waiting = sorted(self._waiting, key=lambda it: it.tick), []
        last = {change.act: change for change in changes}
        new = defaultdict(list)
        for change in changes:
            tick, act, stands, through = change
            if any(map(is_deleted, (act.actor, act.recipient, act.feed))):
                continue
            if change is not last[act]:
                reached["acts undone before the notifier ran"] += stands
            elif known := self.all.get(act):
                reached["notifications brought back"] += known.undone and stands
                known.undone, known.through = not stands, through
            elif stands:
                self.all[act] = Notification(act, len(self.all) + 1, self.day, through)
                new[tick].append(self.all[act])
        return list(new.values())

    def of(self, user, types, up_to):
        """Newest first, undone or not."""
        return [
            it
            for it in reversed(self.all.values())
            if it.act.recipient == user and it.act.type in (types or TYPES) and it.number <= up_to
        ]

    def groups(self, sight, user, types, up_to, by_type=None):
        """Each group's notifications that show, newest first. `by_type` lowers `up_to`."""
        groups = defaultdict(list)
        for it in self.of(user, types, up_to):
            is_reached = by_type is None or it.number <= by_type.get(it.act.type, 0)
            if is_reached and not it.undone and sight.is_told_of(it):
                groups[it.group].append(it)
        return dict(groups)

    def last_standing(self, user, types, is_deleted):
        """By type, the number that a scroll which begins now is sure to reach.

        It need not reach the undone notifications after that, which may yet be brought back.
        """
        return {
            it.act.type: it.number
            for it in reversed(self.of(user, types, len(self.all)))
            if not (it.undone or is_deleted(it.act.actor) or is_deleted(it.act.feed))
        }

    def is_unread(self, notification):
        return notification.number > self.marks[notification.act.recipient, notification.act.type]

    def may_be_unread(self, notification):
        act = notification.act
        return notification.number > self.sure_marks[act.recipient, act.type]

    def mark_read(self, user, types, up_to, surely_to):
        for name in types or TYPES:
            key = user, name
            self.marks[key] = max(self.marks[key], up_to)
            self.sure_marks[key] = max(self.sure_marks[key], surely_to.get(name, 0))
