"""Turns the acts that writes have stored into notifications, a batch at a time.

Writers only append acts, so the likes of a viral post wait for no row. One process at a time takes
them, in their order. That gives every notification a number that is above all the committed ones,
which is what lets a read mark or a scroll say "up to here".
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from fanfold.v1.admin_pb2 import EVENT_TYPE_NOTIFICATION_CREATED
from fanfold.v1.feed_pb2 import NOTIFICATION_TYPE_REACTION
from fanfold_server.events import reports
from fanfold_server.events.reports import LogEvent
from fanfold_server.events.touches import Refresher
from fanfold_server.events.transaction import record
from fanfold_server.events.types import BadgesChanged
from fanfold_server.infra.errors import Unavailable
from fanfold_server.infra.postgres.database import BY_INDEX, PLANNED_ONCE, Connection, Database
from fanfold_server.notifications import store
from fanfold_server.notifications.judge import Judge, Shown
from fanfold_server.notifications.store import News

_ACTS_AT_ONCE = 1_000
# A recipient whose viewer record is not cached takes a connection from the worker's jobs.
_JUDGED_AT_ONCE = 100


@dataclass(frozen=True)
class Notifier:
    database: Database
    judge: Judge
    refresher: Refresher

    async def catch_up(self) -> None:
        """Returns at once if another process is at it."""
        async with self.database.connection() as connection:
            has_more = await reports.oldest_act(connection) is not None
        while has_more:
            has_more = await self._take_batch() >= _ACTS_AT_ONCE

    async def account_changed(self, database: Database, account: int, is_deleted: bool) -> None:
        await (self._withdraw if is_deleted else self._discard_badges)(database, account)

    async def _discard_badges(self, database: Database, account: int) -> None:
        """Those of everyone whom it has notified, since a moderator may have hidden or shown it."""
        above = 0
        while True:
            async with database.transaction(BY_INDEX) as connection:
                if not (
                    users := await store.notified_by(connection, account, above, _ACTS_AT_ONCE)
                ):
                    return
                user_ids, above = list(users.values()), max(users)
                # The job wakes their watchers.
                await record(connection, store.badge_jobs(user_ids))
            await self.refresher.in_job([BadgesChanged(user_ids)])

    async def _withdraw(self, database: Database, account: int) -> None:
        """Takes a deleted user or feed out of everyone's notifications."""
        while True:
            async with database.transaction(BY_INDEX) as connection:
                user_ids = await store.withdraw(connection, account, _ACTS_AT_ONCE)
            if not user_ids:
                return
            await self.refresher.in_job([BadgesChanged(user_ids)])

    async def _take_batch(self) -> int:
        async with self.database.transaction(PLANNED_ONCE) as connection:
            if not await store.try_lock(connection):
                return 0
            taken = await store.take(connection, _ACTS_AT_ONCE)
            # Only the last state of each act matters.
            latest = {act[:4]: (number, act) for number, act in taken}
            user_ids, news = await store.apply(connection, list(latest.values()))
            events = list(map(_event, await self._shown(connection, news)))
            await record(connection, store.badge_jobs(user_ids), logged=events)
        # Their job does this too, but later.
        with suppress(Unavailable):
            await self.refresher.in_job([BadgesChanged(user_ids)])
        return len(taken)

    async def _shown(self, connection: Connection, news: Sequence[News]) -> list[News]:
        """Those that their recipients may see."""
        asked = defaultdict[str, list[int]](list)
        for it in news:
            if _needs_judging(it):
                asked[it.recipient_id].append(it.post)
        # Redis gets an edit a moment after its commit.
        if edited := {it.post for it in news if it.is_edited and _needs_judging(it)}:
            await self.judge.posts.read_again(list(edited))
        user_ids, shown = list(asked), Shown()
        # A reply or a quote too can be visible only because it mentions its recipient.
        positions = {it.post for it in news}
        for start in range(0, len(user_ids), _JUDGED_AT_ONCE):
            some = {it: asked[it] for it in user_ids[start : start + _JUDGED_AT_ONCE]}
            shown |= await self.judge.shown(some, mentions=positions)
            # Postgres would end a transaction that stayed idle for all of a slow batch.
            await connection.execute("SELECT")
        return [it for it in news if not _needs_judging(it) or it.post in shown[it.recipient_id]]


def _needs_judging(news: News) -> bool:
    """A reaction is to the recipient's own post, and store.sql has checked what can hide that."""
    return bool(news.post) and news.type != NOTIFICATION_TYPE_REACTION


def _event(news: News) -> LogEvent:
    ids = news.recipient_id, news.actor_id, news.post_id, news.feed_id
    return LogEvent(EVENT_TYPE_NOTIFICATION_CREATED, *ids, notification_type=news.type)
