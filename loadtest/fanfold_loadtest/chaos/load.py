"""The steady load. Calls start when they are due, whether or not earlier ones have returned."""

import asyncio
import math
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from functools import partial
from random import Random

from fanfold import AsyncClient
from fanfold.v1 import admin_pb2 as pb
from fanfold_loadtest.chaos.calls import Reply, Tally, shown_by
from fanfold_loadtest.chaos.event_ledger import Change, EventLedger
from fanfold_loadtest.chaos.ledger import Ledger, Write
from fanfold_loadtest.chaos.refresher import Refresher

_REFRESHERS = 20
# Just within the server's limit of one a second.
_REFRESH_SECONDS = 1.05
# Recent posts are on first pages, where one that outlives its delete would show.
_DELETABLE_POSTS = 50
_WATCHED_NEWCOMERS = 16


class Load:
    def __init__(
        self,
        client: AsyncClient,
        ledger: Ledger,
        users: Sequence[str],
        rng: Random,
        share: float = 1,
    ) -> None:
        self._share = share
        self._client = client
        self._ledger = ledger
        self._users = users
        self._rng = rng
        self._deletable: list[tuple[str, str, str]] = []
        # Private accounts with no followers. After a failover, new accounts reuse the internal
        # numbers of lost ones, which is how a stale cache could leak their posts.
        self._newcomers: list[str] = []
        self._writing: set[asyncio.Task[None]] = set()
        self._holds_writes = False
        self._backup_time = math.inf
        self._undoing = Write()
        self.events = EventLedger()
        self.refreshers = [
            Refresher(client, ledger, user) for user in rng.sample(users, _REFRESHERS)
        ]

    async def run(self, tally: Tally, stop: asyncio.Event) -> None:
        """Returns after `stop`, once the outcome of every write is known."""
        reads = {self._glance: 50, self._pry: 30}
        rates = reads | {self.post: 20, self._delete: 3, self._follow: 3, self._unfollow: 3}
        rates[self._join] = 2
        async with asyncio.TaskGroup() as calls:
            for refresher in self.refreshers:
                calls.create_task(self._keep_refreshing(refresher, tally, stop))
            due = time.monotonic()
            while not stop.is_set():
                (call,) = self._rng.choices(list(rates), list(rates.values()))
                if call in reads:
                    calls.create_task(call(tally))
                elif not self._holds_writes:
                    self._writing.add(task := calls.create_task(call(tally)))
                    task.add_done_callback(self._writing.discard)
                due += self._rng.expovariate(self._share * sum(rates.values()))
                await asyncio.sleep(due - time.monotonic())

    @asynccontextmanager
    async def writes_held(self) -> AsyncIterator[None]:
        """Pauses writes, so that every write is clearly before this block or after it."""
        self._holds_writes = True
        try:
            if self._writing:
                await asyncio.wait(self._writing)
            yield
        finally:
            self._holds_writes = False

    def mark_backup(self) -> None:
        self._backup_time = time.monotonic()

    def go_back(self) -> None:
        """Notes that the writes since the backup are lost.

        They may still show until a new write is acknowledged.
        """
        self._undoing = self._ledger.go_back(self._backup_time, time.monotonic())
        self.events.go_back(self._backup_time, time.monotonic())
        self._deletable = [it for it in self._deletable if self._ledger.posts[it[1]].stands]

    async def post(self, tally: Tally) -> None:
        author, text = self._rng.choice(self._users), f"post-{len(self._ledger.posts)}"
        post_id = await self._create_post(tally, author, text)
        self._deletable.append((author, text, post_id))
        del self._deletable[:-_DELETABLE_POSTS]

    async def sign_up(self, tally: Tally) -> Change:
        """Makes a private account. No other write makes the same change."""
        user, record = f"newcomer-{uuid.uuid4().hex[:8]}", Write()
        await self._write(tally, record, partial(self._client.update_user, user, private=True))
        change = Change(pb.EVENT_TYPE_USER_UPDATED, user)
        self.events.acknowledge(change, record.sent)
        return change

    async def _create_post(self, tally: Tally, author: str, text: str) -> str:
        record = self._ledger.add_post(author, text, time.monotonic()).begin
        reply = await self._write(tally, record, partial(self._client.create_post, author, text))
        change = Change(pb.EVENT_TYPE_POST_CREATED, author, post_id=reply.post.post_id)
        self.events.acknowledge(change, record.sent)
        return change.post_id

    async def _delete(self, tally: Tally) -> None:
        if self._deletable:
            author, text, post_id = self._deletable.pop(self._rng.randrange(len(self._deletable)))
            delete = partial(self._client.delete_post, author_id=author, post_id=post_id)
            await self._write(tally, record := self._ledger.posts[text].end, delete)
            change = Change(pb.EVENT_TYPE_POST_DELETED, author, post_id=post_id)
            self.events.acknowledge(change, record.sent)

    async def _follow(self, tally: Tally) -> None:
        user, target, now = self._follower(), self._rng.choice(self._users), time.monotonic()
        # One write at a time for a pair, so that the ledger knows which came last.
        if not self._ledger.may_follow(user, target, now, now):
            life = self._ledger.add_follow(user, target, now)
            await self._write(tally, life.begin, partial(self._client.follow, user, target))
            self.events.acknowledge(Change(pb.EVENT_TYPE_FOLLOWED, user, target), now)

    async def _unfollow(self, tally: Tally) -> None:
        user = self._follower()
        if follows := self._ledger.standing_follows(user):
            target = self._rng.choice(list(follows))
            record = follows[target].end
            await self._write(tally, record, partial(self._client.unfollow, user, target))
            self.events.acknowledge(Change(pb.EVENT_TYPE_UNFOLLOWED, user, target), record.sent)

    async def _join(self, tally: Tally) -> None:
        user = (await self.sign_up(tally)).user_id
        await self._create_post(tally, user, text=user)
        self._newcomers = [*self._newcomers, user][-_WATCHED_NEWCOMERS:]

    async def _pry(self, tally: Tally) -> None:
        """Has one private account open another's profile, or its own, to look for a leak."""
        if self._newcomers:
            (viewer, author), asked = self._rng.choices(self._newcomers, k=2), time.monotonic()
            read = partial(self._client.get_profile_feed, author, viewer_id=viewer)
            if page := await tally.attempt(read):
                tally.leaks += self._ledger.judge_page(viewer, shown_by(page, asked))

    def _follower(self) -> str:
        """Picks a follower. Half of the picks are refreshers, who would notice a late change."""
        return self._rng.choice(
            [self._rng.choice(self._users), self._rng.choice(self.refreshers).user]
        )

    async def _glance(self, tally: Tally) -> None:
        user, asked = self._rng.choice(self._users), time.monotonic()
        if page := await tally.attempt(partial(self._client.get_home_feed, user)):
            tally.leaks += self._ledger.judge_page(user, shown_by(page, asked))

    async def _keep_refreshing(
        self, refresher: Refresher, tally: Tally, stop: asyncio.Event
    ) -> None:
        await asyncio.sleep(self._rng.uniform(0, _REFRESH_SECONDS))
        while not stop.is_set():
            await refresher.refresh(tally)
            await asyncio.sleep(_REFRESH_SECONDS / self._share)

    async def _write(
        self, tally: Tally, record: Write, call: Callable[..., Awaitable[Reply]]
    ) -> Reply:
        record.sent = min(record.sent, time.monotonic())
        reply = await tally.insist(partial(call, request_id=str(uuid.uuid4())))
        record.acknowledged = time.monotonic()
        self._undoing.acknowledged = min(self._undoing.acknowledged, record.acknowledged)
        return reply
