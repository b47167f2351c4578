"""Automatic batching. A test that takes `connect` runs with both clients."""

import asyncio
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, closing
from functools import partial

import pytest
from grpc import StatusCode

from fanfold import AsyncClient, Client, FanfoldError, _batching
from fanfold.v1.feed_pb2 import INCLUDE_USERS, FeedFilter, StreamHomeFeedsResponse
from tests.api.auth.credentials import AUTH, token_for
from tests.client.feed_proxy import ALONE, STUCK, FeedProxy
from tests.client.proxy import fail_with
from tests.support.waiting import eventually, until

HOUR = 3600


@pytest.fixture
def feeds(served):
    with closing(FeedProxy(served.address)) as feeds:
        yield feeds


@pytest.fixture
def endless_wait(monkeypatch):
    """A batch then leaves only when it is full or the call before it is answered."""
    monkeypatch.setattr(_batching, "SHORTEST_WAIT_SECONDS", HOUR)
    monkeypatch.setattr(_batching, "LONGEST_WAIT_SECONDS", HOUR)


class Caller:
    """Starts each read in a task or a thread of its own, to suit the client."""

    def __init__(self, client, threads):
        self.client, self._threads = client, threads

    def start(self, user, **fields):
        read = partial(self.client.get_home_feed, user, **fields)
        if isinstance(self.client, AsyncClient):
            return asyncio.create_task(read())
        return asyncio.get_running_loop().run_in_executor(self._threads, read)

    def start_many(self, user, count, **fields):
        return [self.start(user, **fields) for _ in range(count)]

    async def gathered(self, count):
        batcher = self.client._batcher
        await eventually(lambda: (batch := batcher._open) and len(batch.reads) == count)

    async def close(self):
        if closed := self.client.close():
            await closed


@pytest.fixture(params=[Client, AsyncClient])
async def connect(request, feeds):
    async with AsyncExitStack() as stack:
        threads = stack.enter_context(ThreadPoolExecutor(100))

        def connect(address=feeds.address, **options):
            caller = Caller(request.param(address, **{"timeout": 30} | options), threads)
            stack.push_async_callback(caller.close)
            return caller

        yield connect


@pytest.fixture
async def busy(connect, feeds, endless_wait):
    """Makes a client with a stuck read in flight, so its next `size` reads form one batch."""
    stuck = []

    async def busy(size, **options):
        caller = connect(max_batch_size=size, **options)
        stuck.append(outcomes(caller.start(STUCK)))
        await eventually(lambda: feeds.held)
        feeds.sizes.clear()
        return caller

    yield busy
    feeds.release()
    await asyncio.gather(*stuck)


def outcomes(*reads):
    return asyncio.gather(*reads, return_exceptions=True)


def details(error):
    return error.code, error.message, error.reason, error.field, error.retry_after_seconds


def batch_threads():
    return [thread for thread in threading.enumerate() if thread.name == "fanfold-batch"]


async def test_by_default_concurrent_reads_share_calls_and_each_gets_its_own_feed(
    connect, feeds, client, reader
):
    users = [f"{reader}-{number}" for number in range(4)]
    posts = [client.create_post(user, "text").post for user in users]

    pages = await asyncio.gather(*map(connect().start, users * 16))

    assert [page.items[0].post for page in pages] == posts * 16
    assert max(feeds.sizes) > 1


async def test_each_read_of_a_batch_keeps_its_own_filter_and_start(busy, feeds, client, reader):
    first, second, third = (client.create_post(reader, it, labels=[it]).post for it in "abc")
    caller = await busy(3)

    pages = await asyncio.gather(
        caller.start(reader, filter=FeedFilter(labels=["c"])),
        caller.start(reader, filter=FeedFilter(excluded_labels=["b"])),
        caller.start(reader, start_post_id=second.post_id),
    )

    shown = [[item.post for item in page.items] for page in pages]
    assert shown == [[third], [third, first], [second, first]]
    assert feeds.sizes == [3]


async def test_with_batching_off_each_read_goes_alone(connect, feeds, reader):
    await asyncio.gather(*connect(batch_home_feeds=False).start_many(reader, 8))
    assert feeds.sizes == [ALONE] * 8


async def test_a_lone_caller_never_waits(connect, feeds, endless_wait, reader):
    caller = connect()
    await caller.start(reader)
    await outcomes(caller.start(reader, page_size=-1))
    await caller.start(reader)
    assert feeds.sizes == [ALONE] * 3


async def test_reads_leave_together_when_the_call_before_them_is_answered(busy, feeds, reader):
    caller = await busy(32)
    reads = caller.start_many(reader, 3)
    await caller.gathered(3)
    feeds.release()

    await asyncio.gather(*reads)
    assert feeds.sizes == [3]


async def test_a_stuck_call_does_not_hold_up_later_ones(connect, feeds, reader):
    caller = connect()
    stuck = caller.start(STUCK)
    await eventually(lambda: feeds.held)

    await asyncio.gather(*caller.start_many(reader, 3))

    assert not stuck.done()
    feeds.release()
    assert (await stuck).refresh_token


async def test_a_stuck_reader_holds_up_neither_its_batch_nor_the_next_read(busy, feeds, reader):
    caller = await busy(3)
    stuck = caller.start(STUCK)

    await asyncio.gather(*caller.start_many(reader, 2))
    await caller.start(reader)

    assert not stuck.done() and feeds.sizes == [3, ALONE]
    feeds.release()
    assert (await stuck).refresh_token


@pytest.mark.parametrize(
    ("fields", "fit"),
    [({"page_size": 90}, 22), ({"page_token": "x" * 32_000}, 16)],
    ids=["items", "bytes"],
)
async def test_a_batch_keeps_to_its_limits(busy, feeds, reader, fields, fit):
    caller = await busy(100)
    await outcomes(*caller.start_many(reader, fit + 2, **fields))
    assert feeds.sizes[0] == fit


@pytest.mark.parametrize(
    "fields",
    [{"page_size": 5_000}, {"page_token": "x" * 600_000}, {"timeout": 0.01}],
    ids=["items", "bytes", "urgent"],
)
async def test_a_read_that_suits_no_batch_does_not_join_one(busy, feeds, reader, fields):
    caller = await busy(2)
    first = caller.start(reader)
    await caller.gathered(1)

    await outcomes(caller.start(reader, **fields))
    await asyncio.gather(first, caller.start("last"))

    assert [[each.user_id for each in it.requests] for it in feeds.batches] == [[reader, "last"]]


@pytest.mark.parametrize("flaw", [{"page_size": -1}, {"page_token": "torn"}])
async def test_a_bad_request_fails_as_it_would_alone_and_spares_the_others(
    busy, feeds, async_client, reader, flaw
):
    caller = await busy(2)
    bad, good, alone = await outcomes(
        caller.start(reader, **flaw),
        caller.start(reader),
        async_client.get_home_feed(reader, **flaw),
    )
    assert details(bad) == details(alone) and bad.address == feeds.address
    assert good.refresh_token and feeds.sizes == [2]


async def test_a_limited_refresh_carries_the_servers_hint(site):
    api = await site.start(refresh_rate=0.001, refresh_burst=1)
    async with AsyncClient(api.parts.address) as client:
        token = (await client.get_home_feed("reader")).refresh_token
        await client.get_home_feed("reader", refresh_token=token)
        limited, served = await outcomes(
            client.get_home_feed("reader", refresh_token=token), client.get_home_feed("bakery")
        )
    assert limited.code is StatusCode.RESOURCE_EXHAUSTED and limited.retry_after_seconds
    assert served.refresh_token


async def test_under_a_jwt_only_the_reads_of_another_user_fail(connect, site):
    api = await site.start(**AUTH)
    caller = connect(api.parts.address, token=token_for("reader"))

    results = await outcomes(*map(caller.start, ["reader", "bakery"] * 8))

    assert all(page.refresh_token for page in results[::2])
    assert {error.reason for error in results[1::2]} == {"SUBJECT_MISMATCH"}


@pytest.mark.parametrize(
    ("code", "reason", "max_attempts"),
    [(StatusCode.UNAVAILABLE, "", 2), (StatusCode.RESOURCE_EXHAUSTED, "REPLY_FULL", 1)],
)
async def test_only_the_read_that_failed_is_sent_again(
    busy, feeds, reader, code, reason, max_attempts
):
    def spoil_the_first(message, context):
        message.results[0].error.code, message.results[0].error.reason = code.value[0], reason
        return message

    caller = await busy(3, max_attempts=max_attempts)
    feeds.faults.append(spoil_the_first)
    await asyncio.gather(*caller.start_many(reader, 3))
    assert feeds.sizes == [3, ALONE]


async def test_a_stream_that_breaks_costs_only_the_unanswered_read_an_attempt(busy, feeds, reader):
    caller = await busy(3)
    stuck = caller.start(STUCK)
    await asyncio.gather(*caller.start_many(reader, 2))

    feeds.release(fail_with(StatusCode.UNAVAILABLE))

    assert (await stuck).refresh_token and feeds.sizes == [3, ALONE]


async def test_an_overloaded_server_gives_each_caller_its_own_error(busy, feeds, reader):
    caller = await busy(2)
    feeds.faults.append(fail_with(StatusCode.RESOURCE_EXHAUSTED, retry_seconds=HOUR))

    first, second = await outcomes(*caller.start_many(reader, 2))

    assert first is not second and details(first) == details(second)
    assert (first.retry_after_seconds, feeds.sizes) == (HOUR, [2])


@pytest.mark.parametrize(
    "fault",
    [
        fail_with(StatusCode.RESOURCE_EXHAUSTED),
        fail_with(StatusCode.UNIMPLEMENTED),
        lambda message, context: StreamHomeFeedsResponse(results=[{}], indexes=[2]),
    ],
    ids=["too large", "unknown", "no results"],
)
async def test_after_a_refusal_reads_go_alone_at_no_cost_in_attempts(
    busy, feeds, reader, fault, monkeypatch
):
    monkeypatch.setattr(_batching, "PAUSE_SECONDS", HOUR)
    caller = await busy(2, max_attempts=1)
    feeds.faults.append(fault)

    for count in (2, 8):
        await asyncio.gather(*caller.start_many(reader, count))

    assert feeds.sizes == [2] + [ALONE] * 10


async def test_each_read_keeps_its_own_deadline(busy, feeds):
    caller = await busy(3)
    hasty, patient, endless = (caller.start(STUCK, timeout=it) for it in (0.5, HOUR, 1e18))

    (expired,) = await outcomes(hasty)
    feeds.release()

    assert expired.code is StatusCode.DEADLINE_EXCEEDED
    assert (await patient).refresh_token and (await endless).refresh_token
    none, short, long = sorted(feeds.batches[0].timeouts_ms)
    assert none == 0 < short <= 500 < long <= HOUR * 1000


async def test_a_batch_is_cancelled_once_nobody_waits_for_it(feeds, reader):
    async with AsyncClient(feeds.address, timeout=HOUR) as client:
        first, second, served = map(Caller(client, None).start, [STUCK, STUCK, reader])
        await served
        await eventually(lambda: feeds.held)
        first.cancel()
        second.cancel()

        await eventually(lambda: not feeds.held)


async def test_a_cancelled_caller_takes_nobody_with_it(feeds):
    async with AsyncClient(feeds.address) as client:
        leaving, staying = Caller(client, None).start_many(STUCK, 2)
        await eventually(lambda: feeds.held)
        leaving.cancel()
        await outcomes(leaving)
        feeds.release()

        assert (await staying).refresh_token and leaving.cancelled() and feeds.sizes == [2]


def test_an_interrupted_caller_takes_nobody_with_it(feeds, endless_wait):
    with ThreadPoolExecutor(3) as threads, Client(feeds.address, max_batch_size=2) as client:
        threads.submit(client.get_home_feed, STUCK)
        until(lambda: feeds.held)
        staying = threads.submit(client.get_home_feed, STUCK)

        def interrupt():
            until(lambda: feeds.held == 2)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

        threads.submit(interrupt)
        with pytest.raises(KeyboardInterrupt):
            client.get_home_feed(STUCK)
        feeds.release()

        assert staying.result().refresh_token and feeds.sizes == [ALONE, 2]


async def test_closing_fails_the_reads_in_flight_and_those_still_gathering(
    connect, feeds, endless_wait, reader
):
    feeds.faults.append(lambda message, context: until(lambda: not context.is_active()) and message)
    caller = connect(max_batch_size=2)
    reads = [caller.start(STUCK)]
    await eventually(lambda: feeds.held)
    reads += caller.start_many(reader, 3)
    await eventually(lambda: not feeds.faults)
    await caller.gathered(1)

    await caller.close()

    assert not batch_threads()
    for error in await outcomes(*reads):
        assert isinstance(error, FanfoldError) and error.code is StatusCode.CANCELLED
    assert feeds.sizes == [ALONE, 2]
    with pytest.raises(ValueError, match="closed"):
        await caller.start(reader)


def test_a_lone_caller_starts_no_thread(client, reader):
    for _ in range(2):
        client.get_home_feed(reader)
    assert not client._batcher._threads


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_does_not_wait_for_its_parents_threads(endless_wait):
    # gRPC stays out of this, since its own state does not survive a fork.
    with Client() as client, ThreadPoolExecutor(1) as threads:
        sent, released = threading.Event(), threading.Event()
        client._send_once = lambda *_: sent.set() or released.wait(30)
        threads.submit(client.get_home_feed, STUCK)
        sent.wait(30)
        if not (child := os.fork()):
            try:
                client._send_once = lambda *_: os._exit(0)
                client.get_home_feed("reader")
            finally:
                os._exit(1)
        released.set()
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize("size", [0, 101])
def test_a_batch_size_that_the_server_cannot_take_is_refused(size):
    with pytest.raises(ValueError, match="max_batch_size"):
        Client(max_batch_size=size)


async def test_each_read_of_a_batch_has_the_users_that_it_asked_for(busy, feeds, client, reader):
    client.update_user(reader, payload=b"Ann")
    client.create_post(reader, "Rye.")
    caller = await busy(2)

    drawn, plain = await asyncio.gather(
        caller.start(reader, include=[INCLUDE_USERS]), caller.start(reader)
    )

    assert (feeds.sizes, drawn.users[reader].payload, len(plain.users)) == ([2], b"Ann", 0)
