import pickle

import pytest
from grpc import StatusCode

from fanfold import AsyncClient, Client, CursorExpiredError
from fanfold.v1.admin_pb2 import EVENT_TYPE_BLOCKED
from tests.client.either_client import closing, next_of, result
from tests.client.proxy import expire_cursor, fail_with

BLOCKS = [EVENT_TYPE_BLOCKED]


@pytest.fixture(params=[Client, AsyncClient])
async def watcher(request, proxy, monkeypatch):
    monkeypatch.setattr("fanfold._retries.FIRST_BACKOFF_SECONDS", 0.001)
    async with closing(request.param(proxy.address, max_attempts=2)) as watcher:
        yield watcher


async def targets_in(watch, count):
    targets = []
    while len(targets) < count:
        page = await next_of(watch)
        targets += [event.target_id for event in page.events]
        # The watch must resume from its own copy of the cursor.
        page.Clear()
    return targets


def test_events_are_listed_from_a_cursor(client, reader):
    start = client.list_events(from_now=True)
    client.block(reader, "ann")
    client.mute(reader, "bob")
    client.block(reader, "cy")

    first = client.list_events(start.cursor, page_size=1, types=BLOCKS)
    rest = client.list_events(first.cursor, types=["EVENT_TYPE_BLOCKED"])

    assert [it.target_id for page in (start, first, rest) for it in page.events] == ["ann", "cy"]
    assert (first.caught_up, rest.caught_up) == (False, True)


async def test_a_watch_from_now_misses_nothing_between_its_streams(client, proxy, watcher, reader):
    client.block(reader, "earlier")
    proxy.faults.extend([fail_with(StatusCode.UNAVAILABLE)] * 3)
    watch = watcher.watch_events(from_now=True, page_size=2, types=BLOCKS, timeout=30)
    assert not (await next_of(watch)).events

    # The first stream has broken, and the next is not opened until the watch is read again.
    for target in "abcde":
        client.block(reader, target)

    assert await targets_in(watch, 5) == list("abcde")
    assert len(proxy.requests) == 4


async def test_a_new_watch_goes_on_from_a_saved_cursor(client, watcher, reader):
    start = client.list_events(from_now=True).cursor
    for target in "abc":
        client.block(reader, target)

    async with closing(watcher.watch_events(start, page_size=1, types=BLOCKS)) as watch:
        saved = (await next_of(watch)).cursor
    again = watcher.watch_events(saved, from_now=True, types=BLOCKS, timeout=30)

    assert await targets_in(again, 2) == ["b", "c"]


async def test_an_expired_cursor_has_its_own_error_and_is_not_retried(proxy, watcher):
    proxy.faults.extend([expire_cursor] * 2)
    watch = watcher.watch_events(from_now=True, timeout=30)
    await next_of(watch)

    with pytest.raises(CursorExpiredError):
        await next_of(watch)
    with pytest.raises(CursorExpiredError) as failed:
        await result(watcher.list_events())

    error = pickle.loads(pickle.dumps(failed.value))
    assert isinstance(error, CursorExpiredError)
    assert (error.code, error.reason) == (StatusCode.OUT_OF_RANGE, "CURSOR_EXPIRED")
    assert (error.address, len(proxy.requests)) == (proxy.address, 2)
