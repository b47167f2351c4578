"""What a list of notifications, and a badge, promise their reader."""

import math

from fanfold.v1.feed_pb2 import NOTIFICATION_TYPE_REPOST, NotificationType
from tests.model.items import check_original, check_post
from tests.model.sight import sights
from tests.support.notifications import cursor_in, marks_in

_ACTORS_NAMED = 5
_MOST_COUNTED = 100


def check_unread_count(told, notifications, may_show, must_show, what):
    most, least = (
        min(_MOST_COUNTED, sum(is_unread(latest) for latest, *_ in groups.values()))
        for groups, is_unread in (
            (may_show, notifications.may_be_unread),
            (must_show, notifications.is_unread),
        )
    )
    assert least <= told <= most, f"Notifications: {what} is {told}, not {least} to {most}"


class NotificationScroll:
    def __init__(self, world, reader, types, day_of, group_ids, reached):
        """`group_ids` has, by reader and group, the IDs that any scroll has been given."""
        self.world = world
        self.reader = reader
        self.types = types
        self.reached = reached
        # It has only the notifications that had come by its first page.
        self.up_to = len(world.notifications.all)
        self.surely_to = world.notifications.last_standing(reader, types, world.is_deleted)
        self.read_token = None
        self.tokens = []
        self._marks = None
        self._cursors = []
        self._day_of = day_of
        self._group_ids = group_ids
        self._given = set()
        # The groups that have shown at every page, and the places of those that have not moved.
        self._owed = set()
        self._places = {}
        self._lowest = math.inf

    @property
    def ended(self):
        return self.tokens[-1:] == [""]

    def request(self):
        return {
            "user_id": self.reader,
            "types": [f"NOTIFICATION_TYPE_{it}" for it in self.types],
            "page_token": self.tokens[-1] if self.tokens else "",
        }

    def check(self, page, size, server):
        notifications = self.world.notifications
        may, must = sights(self.world, self.reader, server)
        may_show = notifications.groups(may, self.reader, self.types, self.up_to)
        must_show = notifications.groups(must, self.reader, self.types, self.up_to, self.surely_to)
        self._follow_the_groups(may_show, must_show)
        assert len(page.groups) <= size, "Notifications: the page is too long"
        for message in page.groups:
            group = self._group_of(message)
            assert group in may_show, f"Notifications: {self.reader} got {group}, which is hidden"
            self._check_actors(message, may_show[group], must_show.get(group, []))
            self._check_posts(message, group[1], may, must)
            self._take(group, message.group_id)

        what = f"{self.reader}'s unread_count"
        check_unread_count(page.unread_count, notifications, may_show, must_show, what)
        self._take_tokens(page, server)
        if self.ended:
            skipped = self._owed - self._given
            assert not skipped, f"Notifications: {self.reader} was never given {skipped}"

    def _take_tokens(self, page, server):
        marks = marks_in(server, self.reader, page)
        if self.world.is_deleted(self.reader):
            assert not marks, "Notifications: a deleted reader's token marks something"
        else:
            assert self._marks in (None, marks), "Notifications: the read token changed"
        self.read_token, self._marks = page.read_token, marks
        cursor = cursor_in(server, self.reader, page, self.request()["types"])
        assert cursor not in self._cursors, "Notifications: the token did not move"
        self._cursors.append(cursor)
        self.tokens.append(page.next_page_token)

    def _follow_the_groups(self, may_show, must_show):
        places = {
            group: latest.number
            for group, (latest, *_) in must_show.items()
            if latest is may_show[group][0]
        }
        if not self.tokens:
            self._owed, self._places = set(must_show), places
        self._owed &= set(must_show)
        steady = dict(self._places.items() & places.items())
        moved = self._owed & (self._places.keys() - steady.keys())
        self.reached["groups that moved under a scroll"] += len(moved)
        self._places = steady

    def _group_of(self, message):
        name = NotificationType.Name(message.type).removeprefix("NOTIFICATION_TYPE_")
        if message.HasField("post"):
            return name, self.world.posts[message.post.post_id], message.feed_id, None
        return name, None, message.feed_id, self._day_of(message.time)

    def _check_actors(self, message, may_show, must_show):
        named, count = list(message.actor_ids), message.actor_count
        shown = [it for it in may_show if it in must_show or it.act.actor in named]
        actors = [it.act.actor for it in shown]
        problem = f"Notifications: {may_show[0].group} has {count} actors, {named}, not {actors}"
        assert named, problem
        assert named == actors[:_ACTORS_NAMED], problem
        assert len(shown) <= count <= len(may_show), problem
        assert len(named) == min(count, _ACTORS_NAMED), problem

        latest = shown[0]
        notifications, is_unread = self.world.notifications, message.unread
        allowed = notifications.is_unread(latest), notifications.may_be_unread(latest)
        assert is_unread in allowed, f"Notifications: {latest} has unread={is_unread}"
        assert self._day_of(message.time) == latest.day, f"Notifications: {latest} is misdated"
        self.reached[f"{latest.act.type} notifications"] += 1
        self.reached["groups with more actors than are named"] += count > len(named)
        self.reached["groups that were read"] += not is_unread

    def _check_posts(self, message, post, may, must):
        if post:
            check_post(message.post, post, self.world, self.reached)
        if not post or message.type == NOTIFICATION_TYPE_REPOST:
            assert not message.HasField("original"), f"Notifications: {message} has an original"
        else:
            check_original(message, post, self.reader, may, must, self.world, self.reached)

    def _take(self, group, group_id):
        assert group not in self._given, f"Notifications: one scroll gave {group} twice"
        self._given.add(group)
        if place := self._places.get(group):
            assert place < self._lowest, f"Notifications: {group} came after an older group"
            self._lowest = place
        ids = self._group_ids.setdefault(self.reader, {})
        if group not in ids:
            assert group_id not in ids.values(), f"Notifications: {group} has another group's ID"
        assert ids.setdefault(group, group_id) == group_id, f"Notifications: {group} changed its ID"
        self.reached["later pages of notifications"] += bool(self.tokens)
