"""Retries, the lease, retention and the metrics, which are the same for every destination."""

import pytest
from prometheus_client import REGISTRY
from structlog.testing import capture_logs

from fanfold_server.app import gauges, janitor
from fanfold_server.events import log
from fanfold_server.events.delivery import courier, destinations
from fanfold_server.events.delivery.lease import Lease
from tests.events.receiver import has_caught_up, listed_events, receiving
from tests.support.processes import FANFOLD, environment, running
from tests.support.waiting import eventually

# Under a millisecond, so every event is old enough to be dropped.
NO_RETENTION = 1e-9


@pytest.fixture
async def receiver():
    async with receiving() as receiver:
        yield receiver


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(courier, "PAUSES_SECONDS", (0.01, 0.02))


def metric(name, **labels):
    return REGISTRY.get_sample_value(f"fanfold_{name}", labels) or 0


async def lag(api):
    await gauges.read_event_lags(api.parts.caches.database, retention_days=7)
    return metric("delivery_lag_seconds", destination="webhook")


async def kept_after_a_sweep(site, api):
    database = api.parts.caches.database
    newest = await log.newest(database)
    await eventually(lambda: site.sql.fetchval("SELECT fanfold.wall_ms() << 20 > $1", newest))
    await janitor.sweep(database, site.settings(event_retention_days=NO_RETENTION))
    return [event.post_id for event in await listed_events(api)]


async def test_a_new_destination_starts_from_now_even_before_a_worker_has_it(site, receiver):
    await (await site.start()).post("bakery", "before")
    api = await site.start(**receiver.settings, run_workers=False)
    await api.post("bakery", "after")
    assert await site.sql.fetchval("SELECT holder IS NULL FROM fanfold.destinations")

    await site.start(**receiver.settings)

    await receiver.gets("after")
    assert receiver.post_ids == ["after"]


async def test_a_failed_batch_is_sent_again_unchanged_and_later_events_wait(site, receiver):
    failures = metric("delivery_failures_total", destination="webhook")
    receiver.status = 503
    with capture_logs() as logs:
        api = await site.start(**receiver.settings, poll_seconds=0.01)
        await api.post("bakery", "first")
        await eventually(lambda: receiver.requests)
        await api.post("bakery", "second")
        so_far = len(receiver.requests)
        await eventually(lambda: len(receiver.requests) > so_far + 2)

        receiver.status = 200

        await receiver.gets("second")
    *attempts, _ = receiver.requests
    pauses = [line["pause_seconds"] for line in logs if "pause_seconds" in line]
    assert receiver.post_ids == ["first", "second"]
    assert len({(it.headers["webhook-id"], it.body) for it in attempts}) == 1
    assert pauses == [0.01] + [0.02] * (len(attempts) - 2)
    assert metric("delivery_failures_total", destination="webhook") == failures + len(pauses)
    assert await site.sql.fetchval("SELECT failures FROM fanfold.destinations") == 0


async def test_no_process_sends_during_the_pause_after_a_failure(site, receiver, monkeypatch):
    monkeypatch.setattr(courier, "PAUSES_SECONDS", (3_600,))
    receiver.status = 500
    api = await site.start(**receiver.settings)
    await api.post("bakery")
    await eventually(lambda: site.sql.fetchval("SELECT failures FROM fanfold.destinations"))

    lease = await Lease.take(api.parts.caches.database, destinations.Name.WEBHOOK, 5)

    assert lease is None and len(receiver.requests) == 1


async def test_a_hanging_receiver_holds_up_no_write_or_fanout(site, receiver):
    receiver.answering.clear()
    api = await site.start(**receiver.settings, webhook_timeout_seconds=300, postgres_connections=1)
    await api.follow("ada", "bakery")
    await eventually(lambda: receiver.requests)
    await api.home("ada")

    posts = await api.post_many("bakery", 3)
    await api.settle()

    assert await api.scroll("ada") == posts and len(receiver.requests) == 1
    assert await lag(api) > 0
    open_transactions = "SELECT count(*) FROM pg_stat_activity WHERE state = 'idle in transaction'"
    await eventually(lambda: site.sql.fetchval(f"SELECT ({open_transactions}) = 0"))
    receiver.answering.set()
    await eventually(lambda: has_caught_up(site))
    assert receiver.post_ids == posts[::-1] and await lag(api) == 0


async def test_two_workers_send_each_event_once_and_one_takes_over(site, receiver):
    # The lease outlasts the test, so only handing it back lets the second worker go on.
    settings = receiver.settings | {"lease_seconds": 3_600, "webhook_batch_size": 2}
    async with site.serving(**settings) as first:
        await first.post("bakery", "alone")
        await receiver.gets("alone")
        second = await site.start(**settings)
        together = await second.post_many("bakery", 10)
        await eventually(lambda: has_caught_up(site))

    await second.post("bakery", "taken-over")

    await receiver.gets("taken-over")
    assert receiver.post_ids == ["alone", *together[::-1], "taken-over"]


async def test_a_slow_send_keeps_its_lease_and_stops_if_it_loses_it(site, receiver):
    receiver.answering.clear()
    with capture_logs() as logs:
        api = await site.start(**receiver.settings, webhook_timeout_seconds=300, lease_seconds=1)
        await api.post("bakery", "slow")
        await eventually(lambda: receiver.requests)
        lease = await site.sql.fetchrow("SELECT holder, free_time FROM fanfold.destinations")
        is_renewed = "SELECT free_time > $1 FROM fanfold.destinations"
        await eventually(lambda: site.sql.fetchval(is_renewed, lease["free_time"]))

        # As if another process had taken it while this one was frozen.
        await site.sql.execute(
            "UPDATE fanfold.destinations SET holder = gen_random_uuid(), free_time = 'infinity'"
        )

        await eventually(lambda: any("lease ended" in line["event"] for line in logs))
    assert await site.sql.fetchval("SELECT free_time = 'infinity' FROM fanfold.destinations")
    receiver.answering.set()
    await site.sql.execute("UPDATE fanfold.destinations SET free_time = now()")
    await receiver.gets("slow")


@pytest.mark.extended
async def test_a_killed_workers_batch_is_sent_by_another(site, receiver):
    api = await site.start(**receiver.settings, run_workers=False)
    receiver.answering.clear()
    await api.post("bakery", "in-flight")
    env = environment(**site.urls, **receiver.settings, lease_seconds=2)
    with running(FANFOLD, "worker", env=env) as (worker, _):
        await eventually(lambda: receiver.requests)
        await site.start(**receiver.settings)
        await api.post("bakery", "later")

        worker.kill()

    await eventually(lambda: "later" in receiver.requests[-1].post_ids)
    receiver.answering.set()
    await receiver.gets("later")
    assert list(dict.fromkeys(receiver.post_ids)) == ["in-flight", "later"]


async def test_retention_keeps_what_a_destination_has_not_had(site, receiver):
    api = await site.start(**receiver.settings)
    await api.post("bakery", "delivered")
    await eventually(lambda: has_caught_up(site))
    receiver.status = 500
    await api.post("bakery", "waiting")

    assert await kept_after_a_sweep(site, api) == ["waiting"]

    receiver.status = 204
    await eventually(lambda: has_caught_up(site))
    assert receiver.post_ids == ["delivered", "waiting"]
    assert await kept_after_a_sweep(site, api) == []


async def test_a_removed_destination_holds_events_for_a_time_and_is_told_what_it_missed(
    site, receiver
):
    async with site.serving(**receiver.settings):
        pass
    api = await site.start()
    await api.post("bakery", "missed")
    removed = "UPDATE fanfold.destinations SET configured_until = now() - $1 * interval '1 day'"
    await site.sql.execute(removed, 6)
    assert await eventually(lambda: lag(api))

    await site.sql.execute(removed, 8)

    assert await lag(api) == 0
    assert await kept_after_a_sweep(site, api) == []
    await api.post("bakery", "kept")
    with capture_logs() as logs:
        await site.start(**receiver.settings)
        await receiver.gets("kept")
    (error,) = (line for line in logs if line["log_level"] == "error")
    assert error["event"].startswith("events were missed") and receiver.post_ids == ["kept"]


async def test_a_forgotten_destination_starts_again_from_now(site, receiver, monkeypatch):
    monkeypatch.setattr(destinations, "REGISTER_SECONDS", 0.05)
    receiver.status = 500
    api = await site.start(**receiver.settings)
    await api.post("bakery", "given-up")
    await eventually(lambda: site.sql.fetchval("SELECT failures FROM fanfold.destinations"))

    await site.sql.execute("DELETE FROM fanfold.destinations WHERE name = 'webhook'")

    await eventually(lambda: site.sql.fetchval("SELECT holder FROM fanfold.destinations"))
    receiver.status = 204
    await api.post("bakery", "new")
    await receiver.gets("new")
    assert receiver.post_ids == ["new"]


async def test_the_lags_rise_while_no_worker_runs(site, receiver):
    api = await site.start(**receiver.settings, run_workers=False)
    assert await lag(api) == metric("notification_lag_seconds") == 0
    await api.follow("ada", "bakery")
    for table in "new_events", "events", "new_acts":
        await site.sql.execute(f"UPDATE fanfold.{table} SET time_ms = time_ms - 3600000")

    assert await lag(api) >= 3_600 and metric("notification_lag_seconds") >= 3_600
    await listed_events(api)
    assert await lag(api) >= 3_600

    await site.start(**receiver.settings)
    await api.settle()
    await eventually(lambda: has_caught_up(site))
    assert await lag(api) == metric("notification_lag_seconds") == 0


async def test_delivery_goes_on_after_a_reset_without_the_events_from_before(site, receiver):
    receiver.status = 500
    with capture_logs() as logs:
        api = await site.start(**receiver.settings, can_reset=True)
        await api.post("bakery", "before")
        await eventually(lambda: receiver.requests)

        await api.reset()

        await api.post("bakery", "after")
        await eventually(lambda: receiver.requests[-1].post_ids == ["after"])
        receiver.status = 204
        await receiver.gets("after")
    assert receiver.post_ids == ["after"]
    assert [line for line in logs if line["log_level"] == "error"] == []


async def test_delivery_works_in_another_schema(site, receiver):
    api = await site.start_another(**receiver.settings)

    await api.post("bakery", "elsewhere")

    await receiver.gets("elsewhere")
