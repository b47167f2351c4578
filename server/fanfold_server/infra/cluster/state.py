"""What a server knows of the whole installation, kept fresh by polling Postgres."""

import asyncio
import time
from bisect import bisect_left
from collections import deque
from collections.abc import Callable

from fanfold_server.infra.cluster import clock
from fanfold_server.infra.cluster.changed_accounts import Changes
from fanfold_server.infra.cluster.late_posts import LatePosts
from fanfold_server.infra.cluster.postgres_history import PostgresHistory
from fanfold_server.infra.postgres.database import Database
from fanfold_server.infra.postgres.gate import Gate
from fanfold_server.infra.settings import Settings


class ClusterState:
    def __init__(self, database: Database, gate: Gate, namespace: str, settings: Settings) -> None:
        self._database = database
        self._gate = gate
        self.history = PostgresHistory(namespace, gate, settings.poll_seconds)
        self._settings = settings
        # Watermarks that were read but are not yet in force, each with the time when it will be.
        self._pending_watermarks: deque[tuple[float, int]] = deque()
        # The first poll comes before any read, so nothing is cached yet.
        self._watermark_delay_seconds = 0.0
        # Every post below it is committed, fanned out and in any outbox that this server holds.
        self.watermark = 0
        # Append-only, in the order of joining. It covers every post below the watermark.
        self.pull_set: list[int] = []
        self.active_window_days: float | None = None
        # Recent changes to accounts, which overrule cached posts: who is deleted, who is private,
        # and the moderation of each of the latter.
        self.just_deleted: frozenset[int] = frozenset()
        self.new_privacy: dict[int, bool] = {}
        self.new_moderation: dict[int, int] = {}
        # Those of them who are deleted or moderated.
        self.just_hidden: frozenset[int] = frozenset()
        # Postgres's clock, less the monotonic one.
        self._clock_offset_ms = 0.0
        self.changes = Changes((0, 0), b"")
        self.on_new_changes: Callable[[], object] = lambda: None
        self.late_posts = LatePosts()
        self._failover_gaps: list[int] = []
        self._last_poll_worked = False
        # By the event loop's clock.
        self.polled_at = 0.0
        self._learning = asyncio.Lock()

    @property
    def postgres_answers(self) -> bool:
        return self._last_poll_worked and self._gate.is_open

    def now_ms(self) -> int:
        """By Postgres's clock, so that a post expires at one moment for every read and write."""
        return int(time.monotonic() * 1000 + self._clock_offset_ms)

    async def poll(self) -> None:
        known = len(self.pull_set)
        try:
            if self._gate.has_met_another:
                self._gate.has_met_another = False
                await self._database.reconnect()
            async with self._gate.health_check(), self._database.connection() as connection:
                await self.history.check(connection)
                heartbeat = self.history.heartbeat.number
                await clock.advance_watermark(connection, self._settings.poll_seconds / 2)
                # From before the query, so that `now_ms` is never behind. The 1 is for rounding.
                asked_ms = time.monotonic() * 1000 - 1
                reading = await clock.read_state(connection, known)
                self._clock_offset_ms = reading.wall_ms - asked_ms
                await self.late_posts.learn(connection, reading.watermark, reading.last_arrival)
        except Exception:
            self._last_poll_worked = False
            raise
        self._last_poll_worked = True
        self.polled_at = asyncio.get_running_loop().time()
        self.pull_set.extend(reading.joined[len(self.pull_set) - known :])
        self.active_window_days = reading.active_window_days
        if self.learn_changes(Changes.of((heartbeat, reading.time_us), reading.changed_accounts)):
            self.on_new_changes()
        self._failover_gaps = reading.failover_gaps
        self._advance_watermark(reading.watermark)

    def learn_changes(self, changes: Changes) -> bool:
        """Adopts the changes if they are newer than the known ones. True if they also differ."""
        before, self.changes = self.changes, max(self.changes, changes)
        if self.changes.packed == before.packed:
            return False
        accounts = list(changes.accounts())
        self.just_deleted = frozenset(author for author, _, deleted, _ in accounts if deleted)
        self.new_privacy = {author: private for author, private, _, _ in accounts}
        self.new_moderation = {author: moderation for author, _, _, moderation in accounts}
        self.just_hidden = self.just_deleted.union(
            filter(self.new_moderation.get, self.new_privacy)
        )
        return True

    def trusted(self, watermark: int) -> int:
        """The watermark to refresh from: this one, or the start of its failover gap."""
        at = bisect_left(self._failover_gaps, watermark)
        return self._failover_gaps[at - 1] if at % 2 else watermark

    async def learn_pull_set(self, size: int) -> bool:
        """Catches up with another server, whose token says that the pull set has this size."""
        if size > len(self.pull_set):
            async with self._learning:
                if size > len(self.pull_set):
                    await self.poll()
        return True

    def _advance_watermark(self, watermark: int) -> None:
        """A watermark comes into force once all outboxes cached before it have expired."""
        now = time.monotonic()
        self._pending_watermarks.append((now + self._watermark_delay_seconds, watermark))
        self._watermark_delay_seconds = self._settings.outbox_cache_seconds
        while self._pending_watermarks and self._pending_watermarks[0][0] <= now:
            self.watermark = max(self.watermark, self._pending_watermarks.popleft()[1])
