"""Reads a bucket's notifications from a topic."""

from collections.abc import Awaitable, Callable

from fanfold_server.infra.errors import InvalidArgument
from fanfold_server.infra.kafka.brokers import Brokers

_EVENTS_PER_COMMIT = 100
_WAIT_MS = 1_000


async def read_events(
    brokers: Brokers, topic: str, take: Callable[[bytes], Awaitable[None]]
) -> None:
    """Runs until something fails. The next call resumes from the last commit."""
    async with brokers.consumer(topic, brokers.named("bucket-events")) as consumer:
        while True:
            fetched = await consumer.getmany(timeout_ms=_WAIT_MS, max_records=_EVENTS_PER_COMMIT)
            for partition, records in fetched.items():
                for record in records:
                    try:
                        await take(record.value or b"")
                    except InvalidArgument as error:
                        where = {"partition": partition.partition, "offset": record.offset}
                        await brokers.send_dead_letter(topic=topic, error=str(error), **where)
            if fetched:
                await consumer.commit()
