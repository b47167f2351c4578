"""The chaos run's verdict on events, and that it can fail."""

from random import Random

import pytest

from fanfold import AsyncClient
from fanfold.v1 import admin_pb2 as pb
from fanfold_loadtest.chaos.calls import Tally
from fanfold_loadtest.chaos.consumer import consuming
from fanfold_loadtest.chaos.event_ledger import Change, Counts, EventLedger
from fanfold_loadtest.chaos.ledger import Ledger
from fanfold_loadtest.chaos.load import Load

POST = Change(pb.EVENT_TYPE_POST_CREATED, "ada", post_id="p1")
FOLLOW = Change(pb.EVENT_TYPE_FOLLOWED, "ada", "bob")
NOTICE = Change(pb.EVENT_TYPE_NOTIFICATION_CREATED, "bob", "ada")


def event(event_id, change):
    return pb.Event(event_id=event_id, **change._asdict())


@pytest.fixture
def ledger():
    ledger = EventLedger()
    ledger.acknowledge(POST, sent=1)
    ledger.receive(event("a", POST), now=2)
    ledger.receive(event("n", NOTICE), now=2)
    return ledger


@pytest.mark.parametrize(
    ("planted", "problem"),
    [
        (event("a", POST), "1 repeated, first EVENT_TYPE_POST_CREATED ada p1"),
        (event("n", NOTICE), "1 repeated, first EVENT_TYPE_NOTIFICATION_CREATED bob ada"),
        (event("b", POST), "1 doubled, first EVENT_TYPE_POST_CREATED ada p1"),
        (event("b", FOLLOW), "1 unexplained, first EVENT_TYPE_FOLLOWED ada bob"),
        (event("a", FOLLOW), "1 altered, first EVENT_TYPE_FOLLOWED ada bob"),
    ],
)
def test_an_event_too_many_fails_the_verdict(ledger, planted, problem):
    assert ledger.judge() == []
    ledger.receive(planted, now=3)
    assert ledger.judge() == [f"the events: {problem}"]


def test_a_failover_excuses_only_the_writes_that_it_lost(ledger):
    ledger.acknowledge(FOLLOW, sent=3)
    ledger.acknowledge(POST._replace(post_id="lost"), sent=5)

    ledger.go_back(to=4, now=6)

    assert ledger.judge() == ["the events: 1 missing, first EVENT_TYPE_FOLLOWED ada bob"]


def test_the_event_of_a_lost_write_does_not_stand_in_for_a_later_one(ledger):
    ledger.acknowledge(FOLLOW, sent=5)
    ledger.receive(event("b", FOLLOW), now=6)
    ledger.go_back(to=4, now=7)
    ledger.acknowledge(FOLLOW, sent=8)
    assert ledger.judge() == ["the events: 1 missing, first EVENT_TYPE_FOLLOWED ada bob"]

    ledger.receive(event("c", FOLLOW), now=9)

    assert ledger.judge() == []
    assert ledger.counts() == Counts(
        acknowledged_writes=3, lost_writes=1, events_of_writes=3, other_events=1, repeats=0
    )


def test_a_repeat_is_allowed_only_between_a_failover_and_the_next_verdict(ledger):
    ledger.go_back(to=4, now=6)
    ledger.receive(event("a", POST), now=7)
    assert ledger.judge() == []

    ledger.receive(event("a", POST), now=8)

    assert ledger.judge() == ["the events: 1 repeated, first EVENT_TYPE_POST_CREATED ada p1"]


async def test_the_consumer_notices_an_event_that_a_real_server_lost(site):
    api = await site.start(run_workers=False)
    async with AsyncClient(api.parts.address) as client:
        load = Load(client, Ledger([]), [f"user-{n}" for n in range(20)], Random(1))
        await load.post(Tally())
        await site.sql.execute("DELETE FROM fanfold.new_events")
        await load.post(Tally())
        async with consuming(api.parts.address, load.events) as consumer:
            (problem,) = await consumer.verdict(await load.sign_up(Tally()), patience_seconds=60)

    assert problem.startswith("the events: 1 missing, first EVENT_TYPE_POST_CREATED user-")
    assert load.events.counts().events_of_writes == 2
