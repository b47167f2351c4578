"""Stops the server at a chosen point, so that a test decides what happens meanwhile."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from tests.support.waiting import PATIENCE_SECONDS

GATE = 7
HELD_TEXT = "this commit waits"

_GATE_BEFORE_COMMIT = f"""
CREATE FUNCTION fanfold.wait_at_gate() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock_shared({GATE});
    RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER gate AFTER INSERT ON fanfold.posts DEFERRABLE INITIALLY DEFERRED
FOR EACH ROW WHEN (NEW.text = '{HELD_TEXT}') EXECUTE FUNCTION fanfold.wait_at_gate()
"""


class Hold:
    """The first matching calls do their real work, and then wait before they return."""

    def __init__(self, function, when=lambda *_: True, calls=1):
        self._function = function
        self._when = when
        self._calls_left = calls
        self._reached = asyncio.Event()
        self._released = asyncio.Event()

    def stand_in(self):
        async def call(*arguments, **options):
            is_held = self._calls_left > 0 and self._when(*arguments)
            self._calls_left -= is_held
            result = await self._function(*arguments, **options)
            if is_held:
                self._reached.set()
                await self._released.wait()
            return result

        return call

    async def reached(self):
        await asyncio.wait_for(self._reached.wait(), PATIENCE_SECONDS)

    def release(self):
        self._released.set()


@asynccontextmanager
async def gate_closed(site):
    """Inside this, a query that asks for a share of the gate's lock waits in Postgres."""
    keeper = await site.connect()
    async with keeper.transaction():
        await keeper.execute("SELECT pg_advisory_xact_lock($1)", GATE)
        yield


@asynccontextmanager
async def commits_held(site):
    """Inside this, a post with HELD_TEXT gets its position and cannot commit."""
    await site.sql.execute(_GATE_BEFORE_COMMIT)
    async with gate_closed(site):
        yield


@pytest.fixture
async def hold(site, monkeypatch):
    """Makes holds, and lets them all go before the site's servers stop."""
    made = []

    def make(owner, name, *arguments, **options):
        made.append(Hold(getattr(owner, name), *arguments, **options))
        monkeypatch.setattr(owner, name, made[-1].stand_in())
        return made[-1]

    yield make
    for each in made:
        each.release()
