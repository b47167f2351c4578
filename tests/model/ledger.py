"""The driver's hold on events and notifications: their tables, the notifier, and slow commits."""

import time
from contextlib import asynccontextmanager

from fanfold_server.events import log
from tests.support.waiting import eventually

_DAY_MS = 86_400_000
# More than an example lets pass, and fewer than notifications are kept for.
_DAYS_AGO = 10
_TURN_LOCK, _HOLD_LOCK = 7_001, 7_002

# It runs as a write commits, after its rows are stored. Only the first to come waits for the test.
_HOLD_COMMITS = f"""
CREATE FUNCTION fanfold.hold_commit() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF pg_try_advisory_xact_lock({_TURN_LOCK}) THEN
        PERFORM pg_advisory_xact_lock_shared({_HOLD_LOCK});
    END IF;
    RETURN NULL;
END
$$;
CREATE CONSTRAINT TRIGGER hold_commit AFTER INSERT ON fanfold.new_events
DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION fanfold.hold_commit()
"""
_IS_HELD = f"""
SELECT count(*) > 0 FROM pg_locks
WHERE locktype = 'advisory' AND objid = {_HOLD_LOCK} AND NOT granted
"""
_RESET = """
DELETE FROM fanfold.new_events; DELETE FROM fanfold.events; DELETE FROM fanfold.new_acts;
DELETE FROM fanfold.notifications; DELETE FROM fanfold.notification_groups;
DELETE FROM fanfold.read_marks
"""


class Ledger:
    def __init__(self, site):
        self._site = site
        self._first_day = int(time.time() * 1_000) // _DAY_MS - _DAYS_AGO

    async def start(self):
        await self._site.sql.execute(_HOLD_COMMITS)

    async def reset(self):
        await self._site.sql.execute(_RESET)

    async def notify(self, server, day):
        """The acts are dated to noon on the test's own day, so a real midnight splits no group."""
        noon_ms = (self._first_day + day) * _DAY_MS + _DAY_MS // 2
        await self._site.sql.execute("UPDATE fanfold.new_acts SET time_ms = $1", noon_ms)
        await server.parts.notifier.catch_up()

    def day_of(self, timestamp):
        return timestamp.ToMilliseconds() // _DAY_MS - self._first_day

    async def drop_badge(self, server, user):
        await self._site.redis.delete(*server.keys.badges([user]))

    async def purge_events(self, count):
        """The oldest. With a retention below zero, every event is old enough."""
        assert await log.purge(-1, self._site.sql, count) == count

    @asynccontextmanager
    async def next_commit_held(self):
        await self._site.sql.execute(f"SELECT pg_advisory_lock({_HOLD_LOCK})")
        try:
            yield
        finally:
            await self._site.sql.execute(f"SELECT pg_advisory_unlock({_HOLD_LOCK})")

    async def is_held(self, write):
        """False if the task ends instead, as a write does that is refused or changes nothing."""
        await eventually(lambda: write.done() or self._site.sql.fetchval(_IS_HELD))
        return not write.done()
