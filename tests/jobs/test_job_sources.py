"""What every job source must do, on Postgres alone and through Kafka."""

import asyncio
from contextlib import AsyncExitStack

import pytest

from fanfold_server.events.changes import NewJob
from fanfold_server.events.transaction import record
from fanfold_server.events.types import PostEdited
from fanfold_server.infra.cluster import clock
from fanfold_server.infra.kafka.brokers import Brokers
from fanfold_server.infra.postgres.database import Database
from fanfold_server.infra.postgres.migrate import migrate
from fanfold_server.infra.queues import Queue
from fanfold_server.infra.tasks import Background
from fanfold_server.jobs import store as jobs
from fanfold_server.jobs.kafka.relay import Relay
from fanfold_server.jobs.kafka.source import KafkaJobs
from fanfold_server.jobs.postgres_source import PostgresJobs
from tests.support.waiting import eventually

pytestmark = pytest.mark.timeout(900)

ON_KAFKA = pytest.param("kafka", marks=pytest.mark.extended)


@pytest.fixture(params=["postgres", ON_KAFKA])
def transport(request):
    return request.getfixturevalue("on_kafka") if request.param == "kafka" else {}


@pytest.fixture
async def source(site, transport):
    settings = site.settings(**transport, lease_seconds=600, job_attempts=2)
    async with AsyncExitStack() as stack:
        database = await stack.enter_async_context(Database(site.urls["postgres_url"], 4, 30))
        await migrate(database)
        if not transport:
            yield PostgresJobs(database, settings)
            return
        brokers, background = Brokers(settings), Background()
        stack.push_async_callback(brokers.close)
        stack.push_async_callback(background.close)
        background.repeat("relay", 0.01, Relay(database, brokers, settings).run)
        yield KafkaJobs(database, brokers, background, settings)


async def add(connection, queue=Queue.SMALL):
    position = await clock.next_position(connection)
    await record(connection, [NewJob(PostEdited(position), queue, position)])
    return position


async def claimed(source, count=1, queue=Queue.SMALL):
    found = []

    async def has_enough():
        found.extend(await source.claim({queue: count - len(found)}))
        return len(found) >= count

    await eventually(has_enough)
    return found


async def assert_nothing_else_is_due(site, source):
    """Later jobs come, and no earlier one with them."""
    later = [await add(site.sql) for _ in range(8)]
    assert sorted(job.position for job in await claimed(source, 8)) == later
    assert await source.claim({Queue.SMALL: 8}) == []


def expire_claims(site):
    return site.sql.execute("UPDATE fanfold.jobs SET run_at = now() WHERE state = 'pending'")


async def test_each_job_comes_once_to_its_own_queue_and_within_the_room(site, source):
    small, large = [await add(site.sql) for _ in range(5)], await add(site.sql, Queue.LARGE)

    first, rest = await claimed(source, 2), await claimed(source, 3)

    assert (len(first), sorted(job.position for job in first + rest)) == (2, small)
    (job,) = await claimed(source, queue=Queue.LARGE)
    assert (job.position, job.kind, job.subject) == (large, "edit", {"position": large})
    await source.finish(first)
    await assert_nothing_else_is_due(site, source)


async def test_a_job_comes_only_once_committed_however_late(site, source):
    slow, abandoned = await site.connect(), await site.connect()
    await asyncio.gather(slow.execute("BEGIN"), abandoned.execute("BEGIN"))
    late, _ = await add(slow), await add(abandoned)
    await assert_nothing_else_is_due(site, source)

    await asyncio.gather(slow.execute("COMMIT"), abandoned.execute("ROLLBACK"))

    assert [job.position for job in await claimed(source)] == [late]
    await assert_nothing_else_is_due(site, source)


async def test_an_expired_claim_comes_again_with_its_checkpoint_unless_renewed(site, source):
    await add(site.sql)
    (job,) = await claimed(source)
    await source.checkpoint(job, ["halfway"])

    await expire_claims(site)
    (again,) = await claimed(source)
    await site.sql.execute("UPDATE fanfold.jobs SET run_at = now() + interval '1 min'")
    await source.renew([again])

    assert (again.position, again.progress, again.attempts) == (job.position, ["halfway"], 2)
    assert await site.sql.fetchval("SELECT run_at > now() + interval '5 min' FROM fanfold.jobs")


@pytest.mark.parametrize("step", ["renew", "release"])
async def test_a_job_whose_message_came_while_it_was_claimed_is_sent_again_at_once(site, step):
    async with Database(site.urls["postgres_url"], 1, 30) as database:
        await migrate(database)
    position = await add(site.sql)
    await jobs.claim_at(site.sql, [position], 600)
    await expire_claims(site)
    assert await jobs.take_to_relay(site.sql, 1, 600) == [(position, "small")]

    # Its holder was only slow, so a consumer may find the job not due, and drop the message.
    if step == "renew":
        await jobs.renew(site.sql, [position], 600)
    else:
        await jobs.postpone(site.sql, position, 600, error=None)
    await expire_claims(site)

    assert await jobs.take_to_relay(site.sql, 1, 600) == [(position, "small")]


async def test_failures_dead_letter_a_job_and_outages_do_not(site, source):
    position = await add(site.sql)
    for _ in range(3):
        await source.release(*await claimed(source))
    for _ in range(2):
        await source.fail(*await claimed(source), "Broken")

    (aside,) = await jobs.list_dead_letters(site.sql, 0, 10)
    assert (aside.position, aside.last_error) == (position, "Broken")
    await assert_nothing_else_is_due(site, source)
    await jobs.retry(site.sql, None)
    assert [job.position for job in await claimed(source)] == [position]


async def test_a_finished_job_comes_again_only_in_a_replay(site, source):
    position, before = await add(site.sql), await site.sql.fetchval("SELECT now()")
    await source.finish(await claimed(source))
    await expire_claims(site)
    assert await source.claim({Queue.SMALL: 1}) == []

    await jobs.replay(site.sql, before)

    assert [job.position for job in await claimed(source)] == [position]
