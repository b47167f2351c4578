"""Reads one queue's topic, and never commits an offset past a message whose job is unfinished."""

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition
from aiokafka.errors import KafkaError

from fanfold_server.infra.kafka.brokers import Brokers
from fanfold_server.infra.positions import TOP
from fanfold_server.infra.queues import Queue

_COMMIT_SECONDS = 0.5


class Message(NamedTuple):
    position: int
    offset: int
    # The unfinished offsets of its partition. After a rebalance, this set is simply abandoned.
    open_offsets: set[int]

    def settle(self) -> None:
        self.open_offsets.discard(self.offset)


class QueueReader(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, brokers: Brokers, queue: Queue, ahead: int, news: asyncio.Event) -> None:
        self._brokers = brokers
        self._name = brokers.named(queue)
        self._ahead = ahead
        self._news = news
        self._consumer: AIOKafkaConsumer | None = None
        self._waiting: deque[Message] = deque()
        self._taken = asyncio.Event()
        self._open: defaultdict[TopicPartition, set[int]] = defaultdict(set)
        self._read_to: dict[TopicPartition, int] = {}
        self._committed: dict[TopicPartition, int] = {}

    def take(self, most: int) -> list[Message]:
        self._taken.set()
        return [self._waiting.popleft() for _ in range(min(most, len(self._waiting)))]

    def put_back(self, messages: Iterable[Message]) -> None:
        self._waiting.extend(messages)

    async def read(self) -> None:
        self._forget()
        async with self._brokers.consumer(self._name, self._name, self) as self._consumer:
            commit_at = 0.0
            while True:
                await self._fetch(self._consumer)
                if time.monotonic() >= commit_at:
                    await self._commit()
                    commit_at = time.monotonic() + _COMMIT_SECONDS

    async def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        await self._commit()
        self._forget()

    async def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        """Nothing to do: new partitions are read from their committed offsets."""

    async def _fetch(self, consumer: AIOKafkaConsumer) -> None:
        if (room := self._ahead - len(self._waiting)) <= 0:
            self._taken.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._taken.wait(), _COMMIT_SECONDS)
            return
        fetched = await consumer.getmany(timeout_ms=int(_COMMIT_SECONDS * 1000), max_records=room)
        for partition, records in fetched.items():
            for record in records:
                self._read_to[partition] = record.offset + 1
                if position := _position_in(record.value):
                    self._open[partition].add(record.offset)
                    self._waiting.append(Message(position, record.offset, self._open[partition]))
                    self._news.set()

    async def _commit(self) -> None:
        offsets = {it: min(self._open[it], default=end) for it, end in self._read_to.items()}
        if self._consumer and offsets != self._committed:
            # If it fails, the messages come again, and their jobs are found to be done.
            with suppress(KafkaError):
                await self._consumer.commit(offsets)
                self._committed = offsets

    def _forget(self) -> None:
        self._waiting.clear()
        self._open, self._read_to, self._committed = defaultdict(set), {}, {}


def _position_in(value: bytes | None) -> int | None:
    """None for a message that someone else put in the topic."""
    is_ours = value and value.isdigit() and len(value) < 20 and int(value) <= TOP
    return int(value) if value and is_ours else None
