"""Writes messages to a topic in one order, which is that of its first partition.

aiokafka's `send` would not keep that order. It splits messages into batches by itself, and if one
batch fails for good it still sends the next, which then arrives before the retry of the first. So
this makes the batches, and sends each only when the one before has been acknowledged.
"""

import asyncio
from collections.abc import Iterable, Iterator

from aiokafka import AIOKafkaProducer
from aiokafka.producer.message_accumulator import BatchBuilder

from fanfold_server.infra.kafka.brokers import Brokers, briefly, outages

# A quarter of the most that a broker accepts by default.
_BATCH_BYTES = 1 << 18
_WRITE_SECONDS = 15


class OrderedWriter:
    def __init__(self, brokers: Brokers, topic: str) -> None:
        self._brokers = brokers
        self._topic = topic
        # Its own, since a producer waits for each reply of a broker, and jobs must not wait too.
        self._producer: AIOKafkaProducer | None = None
        self._last_write_worked = False

    async def write(self, messages: Iterable[tuple[bytes, bytes]]) -> None:
        """Sends each (key, value), and returns once the replicas have them all."""
        may_be_missing, self._last_write_worked = not self._last_write_worked, False
        async with outages(), asyncio.timeout(_WRITE_SECONDS):
            if may_be_missing:
                await self._brokers.create_topics({self._topic}, partitions=1)
            if self._producer is None:
                self._producer = await self._brokers.start_producer(max_batch_size=_BATCH_BYTES)
            for batch in _batches(self._producer, messages):
                receipt = await self._producer.send_batch(batch, self._topic, partition=0)
                await receipt
        self._last_write_worked = True

    async def close(self) -> None:
        if self._producer:
            await briefly(self._producer.stop())


def _batches(
    producer: AIOKafkaProducer, messages: Iterable[tuple[bytes, bytes]]
) -> Iterator[BatchBuilder]:
    batch = producer.create_batch()
    for key, value in messages:
        # A full batch refuses the message. An empty one takes it, whatever its size.
        while batch.append(key=key, value=value, timestamp=None) is None:
            yield batch
            batch = producer.create_batch()
    yield batch
