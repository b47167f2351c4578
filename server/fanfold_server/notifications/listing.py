"""Pages through a user's notifications, and gives each group once however the groups move.

A group's *place* is the number of its latest act that shows. That can fall or rise during a scroll,
with an undo or a mute. Its *top*, the highest number that it had when the scroll began, cannot. So
a scroll walks down the tops. A group whose place is further down than the page reaches is *passed*:
the token names it, and a later page gives it.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fanfold.v1 import feed_pb2 as pb
from fanfold_hotpath.hydrate import Item
from fanfold_hotpath.notifications import BadgeRead
from fanfold_hotpath.tokens import Signer
from fanfold_server.feeds.pipeline import Pipeline
from fanfold_server.infra.positions import milliseconds_of
from fanfold_server.infra.postgres.database import PLANNED_ONCE, Database
from fanfold_server.infra.sealed_tokens import seal, unseal
from fanfold_server.notifications import groups, marks
from fanfold_server.notifications.groups import LISTED_ACTORS, TYPES, Inbox, StoredGroup
from fanfold_server.notifications.includes import Line, drawn
from fanfold_server.notifications.judge import Judge

# A page that is still short after this many queries is returned as it is.
_MAX_ROUNDS = 10
_MAX_GROUPS_PER_ROUND = 500
# Any more are given at their tops, a little out of order, so that a token stays short.
_MAX_PASSED = 50


class _Cursor(NamedTuple):
    # By type, the latest number when the scroll began. 0 for a type that it did not ask for.
    seen: Sequence[int]
    # Every group with a top from here up has been given, is hidden, or is among `passed`.
    below: int
    # The tops of the groups that have been passed.
    passed: Sequence[int] = ()


class _Shown(NamedTuple):
    place: int
    # With only the acts that show.
    group: StoredGroup
    item: Item | None


class _Found(NamedTuple):
    shown: list[_Shown]
    # Every group with a top from here up has been read.
    reached: int

    def ready(self) -> list[_Shown]:
        """Newest first. No group that is still to be read can come before these."""
        ready = [it for it in self.shown if it.place >= self.reached]
        return sorted(ready, key=lambda it: it.place, reverse=True)

    def cursor_after(self, cursor: _Cursor, count: int) -> _Cursor:
        """Once a page has given this many of those that are ready."""
        ready = self.ready()
        below = min(cursor.below, ready[count - 1].place) if len(ready) > count else self.reached
        given = {it.group.top for it in ready[:count]}
        tops = [it.group.top for it in self.shown]
        return _Cursor(cursor.seen, below, [it for it in tops if it >= below and it not in given])


@dataclass(frozen=True)
class Listing:
    database: Database
    pipeline: Pipeline
    judge: Judge
    signer: Signer

    async def page(
        self, user_id: str, types: Sequence[int], size: int, page_token: str, include: int
    ) -> pb.ListNotificationsResponse:
        context = "notifications", user_id, *map(str, types)
        cursor = self._cursor_of(page_token, context) if page_token else None
        async with self.database.transaction(PLANNED_ONCE) as connection:
            if not (inbox := await groups.inbox(connection, user_id)):
                return pb.ListNotificationsResponse(
                    read_token=marks.read_token(self.signer, user_id, ())
                )
            seen = [inbox.latest[it - 1] if it in types else 0 for it in TYPES]
            cursor = cursor or _Cursor(seen, max(seen) + 1)
            # Not from the cache, so that the count agrees with the page.
            badge = BadgeRead(user_id, types)
            badge.unread, _ = await groups.unread(connection, inbox, types, max(cursor.seen))
        found = await self._find(user_id, inbox, types, size, cursor)
        lines = [Line(_message(it, inbox), it.group.acts[0].post) for it in found.ready()[:size]]
        reply = await drawn(self.pipeline, user_id, lines, include)
        cursor = found.cursor_after(cursor, len(reply.groups))
        # A page looks past more hidden posts than a badge does.
        unread_here = sum(it.unread for it in reply.groups)
        reply.unread_count = max(await self.pipeline.read(badge), unread_here)
        reply.read_token = marks.read_token(self.signer, user_id, cursor.seen)
        if cursor.below:
            numbers = len(cursor.passed), *cursor.passed, cursor.below, *cursor.seen
            reply.next_page_token = seal(self.signer, numbers, *context)
        return reply

    def _cursor_of(self, token: str, context: Sequence[str]) -> _Cursor:
        count, *numbers = unseal(self.signer, "page_token", token, *context)
        return _Cursor(numbers[count + 1 :], numbers[count], numbers[:count])

    async def _find(
        self, user_id: str, inbox: Inbox, types: Collection[int], size: int, cursor: _Cursor
    ) -> _Found:
        """Reads on until a page's worth of groups is ready."""
        found = list[_Shown]()
        reached, also, passed = cursor.below, cursor.passed, len(cursor.passed)
        for round_number in range(_MAX_ROUNDS):
            limit = min((size + 1) << round_number, _MAX_GROUPS_PER_ROUND)
            async with self.database.transaction(PLANNED_ONCE) as connection:
                stored = await groups.page(
                    connection, inbox.user, types, max(cursor.seen), reached, limit, also
                )
            tops = [group.top for group in stored if group.top < reached]
            reached, also = tops[-1] if len(tops) == limit else 0, ()
            for it in await self._visible(user_id, stored):
                if it.place < it.group.top < cursor.below:
                    passed += 1
                    it = it._replace(place=it.group.top) if passed > _MAX_PASSED else it
                found.append(it)
            if sum(it.place >= reached for it in found) >= size or not reached:
                break
        return _Found(found, reached)

    async def _visible(self, user_id: str, stored: Sequence[StoredGroup]) -> list[_Shown]:
        positions = {act.post for group in stored for act in group.acts} - {0}
        mentions = {it.subject for it in stored if it.type == pb.NOTIFICATION_TYPE_MENTION}
        items = (await self.judge.shown({user_id: positions}, mentions))[user_id]
        shown = []
        for group in stored:
            acts = [act for act in group.acts if not act.post or act.post in items]
            if acts and group.feed_id is not None:
                count = group.actor_count - (len(group.acts) - len(acts))
                group = group._replace(acts=acts, actor_count=count)
                shown.append(_Shown(acts[0].number, group, items.get(acts[0].post)))
        return shown


def _message(shown: _Shown, inbox: Inbox) -> pb.NotificationGroup:
    _, group, item = shown
    latest = group.acts[0].number
    message = pb.NotificationGroup(
        type=pb.NotificationType.ValueType(group.type),
        actor_ids=[act.actor_id for act in group.acts[:LISTED_ACTORS]],
        actor_count=group.actor_count,
        unread=latest > inbox.marks[group.type - 1],
        group_id=f"{group.type}-{group.subject:x}-{group.day:x}",
        feed_id=group.feed_id or "",
    )
    message.time.FromMilliseconds(milliseconds_of(latest))
    if item:
        message.post.ParseFromString(item.shown.post)
    if item and item.original and item.shown is item.post:
        message.original.ParseFromString(item.original.post)
    return message
