"""The table of which cached keys each event touches.

A call refreshes the first column before it replies, since its OK promises that the change shows.
The event's job refreshes both columns. That covers a call that was cut short, and a Redis that
has lost writes.
"""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Mapping
from enum import IntEnum, auto
from typing import Any

from fanfold_server.events import types as event_types
from fanfold_server.events.types import Event
from fanfold_server.infra.feed_ids import feed_of


class Key(IntEnum):
    """They are refreshed in this order. One with no other note is deleted, for a read to fill."""

    # By position.
    POST = auto()
    THREAD = auto()  # the post, and every post below it
    POST_IN_REDIS = auto()  # its hot copies and in-process copies are left to expire
    TOMBSTONE = auto()
    POST_REVISION = auto()  # replaced in place
    REPLIES = auto()
    WALK_ABOVE = auto()  # the walk of the thread that the post is in
    WALK = auto()  # the walk of the thread that the post begins
    # By PostCreated. Its entry is added to its author's timeline, profile and outbox, and to its
    # groups.
    OWN_FEEDS = auto()
    # By post ID.
    POST_BY_ID = auto()
    DEFERRED_WRITES = auto()  # the writes that wait for it get their job
    # By feed ID: its record, its entries and its popular ranking.
    FEED = auto()
    # By author.
    CHANGED_ACCOUNTS = auto()  # this process reads the list again
    OUTBOX = auto()
    # By user ID. A viewer record goes after the keys that it leads to.
    PROFILE = auto()
    TIMELINE = auto()
    HIDDEN = auto()
    VIEWER = auto()
    UNKNOWN_VIEWER = auto()  # the viewer record, if it is from before the user existed
    REACTIONS = auto()
    SIGNALS = auto()
    RANKED_ORDERS = auto()
    BADGE = auto()
    USER = auto()  # filled again if it was cached
    # By user ID. Each is filled ahead of the user's next read.
    FILLED_REACTIONS = auto()
    FILLED_SIGNALS = auto()
    REFILLED_SIGNALS = auto()  # only if they were cached
    # By user ID and author.
    BACKFILL = auto()  # the author's posts are added to the user's timeline
    OUTBOX_CHOICE = auto()  # the viewer record, if affinity for the author can change it
    # By position. The counters are compacted, and the cached post is replaced or else deleted.
    COUNTS = auto()
    COUNTS_IN_BULK = auto()


# For each kind of key, the names of those that are touched.
Touched = Mapping[Key, Iterable[Any]]


def touches(event: Event) -> tuple[Touched, Touched]:
    """What must be refreshed before the reply, and what is left to the job."""
    match event:
        case event_types.PostRestored(position):
            return {Key.POST: [position], **_published(event)}, _linked(event)
        case event_types.PostCreated():
            return _published(event), _linked(event)
        case event_types.PostDeleted(position):
            # A tombstone could outlast the post's return.
            return {Key.TOMBSTONE if event.is_final else Key.POST: [position]}, _linked(event)
        case event_types.PostEdited(position):
            return {Key.POST_REVISION: [position]}, {}
        case event_types.AudienceChanged(position, is_restricted, user_ids):
            readers: Touched = {Key.UNKNOWN_VIEWER: user_ids}
            thread: Touched = {Key.THREAD: [position]}
            return ({**readers, **thread}, {}) if is_restricted else (readers, thread)
        case event_types.PostsRewritten(positions):
            return {Key.POST: positions}, {}
        case event_types.ThreadsChanged(positions):
            return {Key.THREAD: positions}, {}
        case event_types.PostsModerated(post_ids, reader_ids):
            return {Key.POST_BY_ID: post_ids, Key.UNKNOWN_VIEWER: reader_ids}, {}
        case event_types.PostAwaited(post_id):
            return {Key.DEFERRED_WRITES: [post_id]}, {}
        case event_types.PostArrived():
            return {}, {}
        case event_types.CountsChanged(positions, erased):
            return {}, {Key.POST_IN_REDIS: erased, Key.COUNTS: positions}
        case event_types.Reacted(user_id, position, author):
            later: Touched = {Key.FILLED_REACTIONS: [user_id], Key.COUNTS: [position]}
            return {Key.REACTIONS: [user_id]}, {**later, **_affinity(user_id, [author])}
        case event_types.SignalsChanged(user_id):
            return {Key.SIGNALS: [user_id]}, {Key.FILLED_SIGNALS: [user_id]}
        case event_types.Followed(user_id, author):
            return _follows([user_id]), {Key.BACKFILL: [(user_id, author)]}
        case event_types.FollowsChanged(user_ids):
            return _follows(user_ids), {}
        case event_types.FollowsReplaced(user_ids):
            return _follows(user_ids, Key.TIMELINE), {}
        case event_types.HidesChanged(user_ids):
            return _follows(user_ids, Key.HIDDEN, Key.BADGE), {}
        case event_types.BadgesChanged(user_ids):
            return {Key.BADGE: user_ids}, {}
        case event_types.UsersChanged(user_ids):
            return {Key.USER: user_ids}, {}
        case event_types.FeedsChanged(feed_ids):
            return {Key.FEED: feed_ids}, {}
        case event_types.AccountDeleted(user_id, author):
            own = Key.PROFILE, Key.TIMELINE, Key.HIDDEN, Key.REACTIONS, Key.RANKED_ORDERS
            by_number = dict.fromkeys((Key.CHANGED_ACCOUNTS, Key.OUTBOX), (author,))
            feed: Touched = {Key.FEED: filter(None, [feed_of(user_id)])}
            return {**by_number, **feed, **_follows([user_id], *own, Key.BADGE, Key.USER)}, {}
        case event_types.AccountChanged(user_id, author):
            return {Key.CHANGED_ACCOUNTS: [author], **_follows([user_id], Key.USER)}, {}
        case event_types.PostsImported(_, pulled_from, user_ids, parents, feed_ids):
            own_feeds = dict.fromkeys((Key.PROFILE, Key.TIMELINE), user_ids)
            shared: Touched = {Key.OUTBOX: pulled_from, Key.FEED: feed_ids}
            threads = dict.fromkeys((Key.REPLIES, Key.WALK_ABOVE), parents)
            return {}, {**shared, **threads, **own_feeds}
        case event_types.CountsImported(positions, user_ids):
            return {}, {Key.REACTIONS: user_ids, Key.COUNTS_IN_BULK: positions}
        case event_types.SignalsImported(positions, user_ids):
            return {}, {Key.POST_IN_REDIS: positions, Key.SIGNALS: user_ids}
    raise AssertionError(f"{type(event).__name__} has no row in the table")


def _follows(user_ids: Iterable[str], *more: Key) -> Touched:
    """The ranking signals hold affinities, which come and go with follows."""
    return dict.fromkeys((Key.VIEWER, Key.SIGNALS, *more), user_ids)


def _published(event: event_types.PostCreated) -> Touched:
    roots = [event.root] if event.root else []
    return {Key.OWN_FEEDS: [event], Key.UNKNOWN_VIEWER: event.named_readers, Key.WALK: roots}


def _linked(event: event_types.PostEvent) -> Touched:
    if not event.links:
        return {}
    positions, authors = zip(*event.links, strict=True)
    return {Key.COUNTS: positions, **_affinity(event.author_id, authors)}


def _affinity(user_id: str, authors: Iterable[int]) -> Touched:
    pairs = [(user_id, author) for author in authors]
    return {Key.OUTBOX_CHOICE: pairs, Key.REFILLED_SIGNALS: [user_id]}


class Refresher:
    """Makes the keys that events touch agree with Postgres, with one call for each kind of key."""

    def __init__(
        self,
        refreshes: Mapping[Key, Callable[[list[Any]], Awaitable[object]]],
        is_available: Callable[[], bool],
    ) -> None:
        self._refreshes = refreshes
        # False if Redis is known to be down.
        self.is_available = is_available

    async def before_reply(self, events: Iterable[Event]) -> None:
        await self._refresh(touches(event)[0] for event in events)

    async def after_reply(self, events: Iterable[Event]) -> None:
        await self._refresh(touches(event)[1] for event in events)

    async def in_job(self, events: Iterable[Event]) -> None:
        await self._refresh(column for event in events for column in touches(event))

    async def _refresh(self, columns: Iterable[Touched]) -> None:
        names_by_key = defaultdict[Key, list[Any]](list)
        for column in columns:
            for key, names in column.items():
                names_by_key[key] += names
        for key in sorted(names_by_key):
            if distinct := list(dict.fromkeys(names_by_key[key])):
                await self._refreshes[key](distinct)
