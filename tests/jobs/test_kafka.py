"""What is particular to Kafka. The broker is killed in the fleet's chaos run."""

import asyncio
import json
from contextlib import asynccontextmanager

import pytest
import trustme
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient, NewTopic

from fanfold.v1 import feed_pb2 as pb
from fanfold_loadtest.fleet.kafka import PASSWORD, USERNAME
from fanfold_loadtest.media.seaweed import running_seaweed
from fanfold_server.infra.kafka.brokers import Brokers
from fanfold_server.infra.kafka.topic_reader import read_events
from fanfold_server.infra.settings import Settings
from fanfold_server.infra.tasks import Background
from tests.media.support import Uploader, picture, s3_event
from tests.support.waiting import eventually

pytestmark = [pytest.mark.extended, pytest.mark.timeout(900)]


@asynccontextmanager
async def administering(kafka):
    admin = AIOKafkaAdminClient(bootstrap_servers=kafka.address)
    await admin.start()
    try:
        yield admin
    finally:
        await admin.close()


async def committed(kafka, group):
    async with administering(kafka) as admin:
        offsets = await admin.list_consumer_group_offsets(group)
    return sum(it.offset for it in offsets.values())


async def first_message(kafka, topic):
    options = {"bootstrap_servers": kafka.address, "auto_offset_reset": "earliest"}
    async with AIOKafkaConsumer(topic, **options) as consumer:
        return (await consumer.getone()).value


async def produce(kafka, topic, *values):
    async with AIOKafkaProducer(bootstrap_servers=kafka.address) as producer:
        for value in values:
            await producer.send_and_wait(topic, value, partition=0)


def state_of_the_posts_job(site):
    return site.sql.fetchval("SELECT state FROM fanfold.jobs WHERE kind = 'post'")


async def test_an_offset_is_committed_only_after_its_job(site, kafka, on_kafka):
    settings = on_kafka | {"kafka_partitions": 1, "worker_lanes": "small,reaction"}
    api, group = await site.start(**settings), f"{on_kafka['kafka_prefix']}.small"
    await api.post("author", "first")
    await api.settle()
    # Messages that are no job, or whose job is done, are passed over.
    await produce(kafka, group, b"junk", b"", b"9" * 30, b"%d" % await site.position("first"))

    async def has_committed(count):
        return await committed(kafka, group) == count

    await eventually(lambda: has_committed(5))
    quiet = await site.start(**settings, run_workers=False)
    async with site.tables_locked("count_deltas"):
        # Its job compacts counters, and so waits; the next post's job does not.
        await site.sql.execute(
            "INSERT INTO fanfold.jobs (position, lane, kind, subject) "
            """VALUES (fanfold.next_position(), 'small', 'counts', '{"positions": [1]}')"""
        )
        await site.someone_waits_for_a_lock()
        await produce(kafka, group, b"junk")
        reader = api.parts.worker._source._readers["small"]
        await eventually(lambda: sum(reader._read_to.values()) == 7)
        await reader._commit()
        assert await has_committed(5)
    await eventually(lambda: has_committed(7))
    await quiet.settle()


async def test_large_authors_have_a_topic_and_a_pool_of_their_own(site, kafka, on_kafka):
    settings = on_kafka | {"fanout_chunk": 2}
    api = await site.start(**settings, worker_lanes="small,follow,reaction,import")
    await api.make_famous("big", fans=5)
    await api.follow("fan-0", "small")
    await api.settle()
    await api.home("fan-0")

    await api.post("big", "from-big")
    await api.post("small", "from-small")

    await eventually(lambda: api.scroll("fan-0"))
    assert await api.scroll("fan-0") == ["from-small"]
    message = await first_message(kafka, f"{on_kafka['kafka_prefix']}.large")
    assert int(message) == await site.position("from-big")
    await site.start(**settings, worker_lanes="large")
    await api.settle()
    assert await api.scroll("fan-0") == ["from-small", "from-big"]


async def test_a_job_that_always_fails_leaves_a_dead_letter(site, kafka, on_kafka):
    api = await site.start(**on_kafka, job_attempts=2, worker_lanes="small")
    position = await site.sql.fetchval(
        "INSERT INTO fanfold.jobs (position, lane, kind, subject) "
        "VALUES (fanfold.next_position(), 'small', 'post', '{}') RETURNING position"
    )
    await api.settle()

    letter = json.loads(await first_message(kafka, f"{on_kafka['kafka_prefix']}.dead"))

    assert letter == {"job_id": str(position), "lane": "small", "kind": "post", "error": "KeyError"}
    assert [job.job_id for job in (await api.call("ListSetAsideJobs")).jobs] == [str(position)]


async def test_a_message_that_kafka_lost_is_sent_again(site, on_kafka):
    elsewhere = on_kafka | {"kafka_prefix": f"{on_kafka['kafka_prefix']}-unread"}
    async with site.serving(**elsewhere, run_workers=False, kafka_resend_seconds=0.2) as api:
        await api.post("author")
        await eventually(lambda: site.sql.fetchval("SELECT isfinite(relay_at) FROM fanfold.jobs"))

    api = await site.start(**on_kafka, worker_lanes="small,reaction")

    await api.settle()
    assert await state_of_the_posts_job(site) == "done"


async def test_kafka_takes_tls_and_a_password_and_feeds_serve_without_it(
    site, kafka, on_kafka, tls, tmp_path
):
    settings = on_kafka | {
        "kafka_servers": kafka.secure_address,
        "kafka_ca_file": tls / "ca.pem",
        "kafka_username": USERNAME,
        "worker_lanes": "small,reaction",
    }
    async with site.serving(**settings, kafka_password="wrong") as api:
        await api.post("author", "post")
        assert await api.scroll("author") == ["post"]
        assert await state_of_the_posts_job(site) == "pending"

    trustme.CA().cert_pem.write_to_path(rotated := tmp_path / "ca.pem")
    api = await site.start(**settings | {"kafka_ca_file": rotated}, kafka_password=PASSWORD)
    assert await state_of_the_posts_job(site) == "pending"
    rotated.write_bytes((tls / "ca.pem").read_bytes())

    await api.settle()
    assert await state_of_the_posts_job(site) == "done"


async def test_topics_that_force_compression_carry_jobs_and_events(site, kafka, on_kafka):
    prefix = on_kafka["kafka_prefix"]
    codecs = {"small": "zstd", "large": "lz4", "follow": "snappy", "account": "gzip"}
    events = {f"{prefix}-{codec}": codec for codec in codecs.values()}
    forced = events | {f"{prefix}.{queue}": codec for queue, codec in codecs.items()}
    async with administering(kafka) as admin:
        await admin.create_topics(
            [NewTopic(it, 1, 1, topic_configs={"compression.type": forced[it]}) for it in forced]
        )
    api = await site.start(**on_kafka, worker_lanes=",".join(codecs))
    await site.sql.execute(
        "INSERT INTO fanfold.jobs (position, lane, kind, subject) "
        """SELECT fanfold.next_position(), unnest($1::text[]), 'counts', '{"positions": [1]}'""",
        list(codecs),
    )

    await api.settle()

    done = await site.sql.fetch("SELECT lane FROM fanfold.jobs WHERE state = 'done'")
    assert {row["lane"] for row in done} == codecs.keys()
    taken, readers, brokers = asyncio.Queue(), Background(), Brokers(Settings(**on_kafka))
    try:
        for topic in events:
            await produce(kafka, topic, topic.encode())
            readers.spawn(read_events(brokers, topic, taken.put))
            await eventually(taken.qsize)
            assert taken.get_nowait() == topic.encode()
            await readers.close()
    finally:
        await readers.close()
        await brokers.close()


async def test_a_buckets_event_comes_through_a_topic(site, kafka, on_kafka, tmp_path):
    prefix = on_kafka["kafka_prefix"]
    topic = f"{prefix}-bucket"
    async with administering(kafka) as admin:
        await admin.create_topics([NewTopic(topic, 1, 1)])
    with running_seaweed(tmp_path) as seaweed:
        settings = seaweed.settings() | on_kafka | {"worker_lanes": "check"}
        async with site.serving(**settings, bucket_events_topic=topic) as api:
            upload_id = (await Uploader(api).put(picture())).upload.upload_id
            event = s3_event(f"incoming/{upload_id}", bucket=settings["s3_bucket"])

            await produce(kafka, topic, b"not JSON", json.dumps(event).encode())

            async def is_ready():
                reply = await api.call("GetUpload", user_id="bakery", upload_id=upload_id)
                return reply.upload.state == pb.UPLOAD_STATE_READY

            await eventually(is_ready)
    letter = json.loads(await first_message(kafka, f"{prefix}.dead"))
    assert (letter["topic"], letter["offset"]) == (topic, 0)
