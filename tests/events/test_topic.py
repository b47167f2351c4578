"""Events in a Kafka topic, on a real broker."""

import asyncio
import json

import pytest
from aiokafka import AIOKafkaConsumer
from aiokafka.admin import NewTopic
from google.protobuf.json_format import ParseDict

from fanfold.v1 import admin_pb2 as pb
from fanfold_loadtest.fleet.kafka import Kafka
from fanfold_server.infra.errors import Unavailable
from fanfold_server.infra.kafka.brokers import Brokers
from fanfold_server.infra.kafka.ordered_writer import OrderedWriter
from fanfold_server.infra.settings import Settings
from tests.events.receiver import has_caught_up, listed_events, receiving
from tests.jobs.test_kafka import administering
from tests.support.waiting import eventually

pytestmark = [pytest.mark.extended, pytest.mark.timeout(900)]


@pytest.fixture
def topic(on_kafka):
    return f"{on_kafka['kafka_prefix']}.events"


async def messages_in(kafka, topic):
    options = {"bootstrap_servers": kafka.address, "auto_offset_reset": "earliest"}
    async with AIOKafkaConsumer(topic, **options) as consumer:
        ends = await consumer.end_offsets(list(await eventually(consumer.assignment)))
        return [await consumer.getone() for _ in range(sum(ends.values()))]


async def test_the_topic_is_created_and_gets_the_log_in_order(site, kafka, on_kafka, topic):
    api = await site.start(**on_kafka, events_topic=topic, worker_lanes="small,follow")
    await site.start(**on_kafka, events_topic=topic, worker_lanes="reaction")

    await api.post_many("bakery", 30)
    await api.follow("ada", "bakery")

    await api.settle()
    await eventually(lambda: has_caught_up(site))
    messages, expected = await messages_in(kafka, topic), await listed_events(api)
    assert [ParseDict(json.loads(it.value), pb.Event()) for it in messages] == expected
    assert [it.key.decode() for it in messages] == [event.event_id for event in expected]
    async with administering(kafka) as admin:
        (description,) = await admin.describe_topics([topic])
    assert len(description["partitions"]) == 1


async def test_many_batches_keep_their_order_in_a_topic_with_several_partitions(
    kafka, on_kafka, topic
):
    async with administering(kafka) as admin:
        await admin.create_topics([NewTopic(topic, 3, 1)])
    sent = [(b"%d" % number, b"x" * 1_000) for number in range(1_000)]
    writer = OrderedWriter(Brokers(Settings(**on_kafka)), topic)

    try:
        await writer.write(sent)
    finally:
        await writer.close()

    messages = await messages_in(kafka, topic)
    assert [(it.key, it.value) for it in messages] == sent
    assert {it.partition for it in messages} == {0}


async def test_nothing_is_sent_after_a_batch_that_the_broker_refuses(kafka, on_kafka, topic):
    async with administering(kafka) as admin:
        limit = {"max.message.bytes": "100000"}
        await admin.create_topics([NewTopic(topic, 1, 1, topic_configs=limit)])
    writer = OrderedWriter(Brokers(Settings(**on_kafka)), topic)

    try:
        with pytest.raises(Unavailable):
            await writer.write([(b"1", b"fits"), (b"2", b"x" * 300_000), (b"3", b"fits")])
    finally:
        await writer.close()

    assert [it.key for it in await messages_in(kafka, topic)] == [b"1"]


async def test_a_dead_broker_loses_no_event_and_holds_up_no_webhook(site, tmp_path):
    async with receiving() as receiver:
        with Kafka(tmp_path) as kafka:
            settings = {"kafka_servers": kafka.address, "kafka_partitions": 1}
            async with site.serving(
                **settings, **receiver.settings, events_topic="events", worker_lanes="small"
            ) as api:
                await api.post("bakery", "before")
                await eventually(lambda: has_caught_up(site))

                kafka.kill()
                during = await api.post_many("bakery", 5)
                await receiver.gets(during[0])
                failures = "SELECT failures FROM fanfold.destinations WHERE name = 'kafka'"
                await eventually(lambda: site.sql.fetchval(failures))
                await asyncio.to_thread(kafka.start)
                await api.post("bakery", "after")

                await eventually(lambda: has_caught_up(site), seconds=120)
            posts = [json.loads(it.value)["post_id"] for it in await messages_in(kafka, "events")]

    assert list(dict.fromkeys(posts)) == ["before", *during[::-1], "after"]
