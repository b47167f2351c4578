"""The connection to Kafka. It is made when first needed, so feeds start while Kafka is down."""

import asyncio
import json
import logging
import ssl
from collections.abc import AsyncIterator, Awaitable, Iterable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, Self

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, ConsumerRebalanceListener
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.errors import KafkaError, TopicAlreadyExistsError, for_code

from fanfold_server.infra.errors import SetupError, Unavailable
from fanfold_server.infra.queues import Queue
from fanfold_server.infra.setting_files import Reloading
from fanfold_server.infra.settings import Settings

_REPLICAS = 3
_SEND_SECONDS = 4
_STOP_SECONDS = 2
# The least that a broker accepts by default: a dead consumer's partitions wait this long.
_SESSION_MS = 6_000
_DEAD_LETTERS = "dead"

# It logs every failed attempt, ten times a second. The tasks here log an outage once.
logging.getLogger("aiokafka").setLevel(logging.CRITICAL)


class Brokers:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._options = _options(settings)
        self._producer: AIOKafkaProducer | None = None
        self._starting = asyncio.Lock()
        self.own_topics = {self.named(part) for part in (*Queue, _DEAD_LETTERS)}

    def named(self, part: str) -> str:
        """A topic, or a consumer group."""
        return f"{self._settings.kafka_prefix}.{part}"

    async def connect(self) -> AIOKafkaProducer:
        """Also creates the topics that are missing."""
        async with self._starting, outages():
            if self._producer is None:
                await self.create_topics(self.own_topics, self._settings.kafka_partitions)
                self._producer = await self.start_producer()
        return self._producer

    async def start_producer(self, **options: int) -> AIOKafkaProducer:
        """A new one, which the caller must stop."""
        # Not idempotent, which lets a stuck batch expire. A job or an event may come twice anyway.
        producer = AIOKafkaProducer(
            acks="all", request_timeout_ms=_SEND_SECONDS * 1000, **self._options, **options
        )
        try:
            await producer.start()
        except BaseException:
            await briefly(producer.stop())
            raise
        return producer

    async def close(self) -> None:
        if self._producer:
            await briefly(self._producer.stop())

    async def send(self, messages: Iterable[tuple[str, bytes]]) -> None:
        """Sends each (topic's suffix, value), and returns once the replicas have them all."""
        producer, receipts = await self.connect(), []
        async with outages(), asyncio.timeout(_SEND_SECONDS):
            try:
                for part, value in messages:
                    receipts.append(await producer.send(self.named(part), value))
            finally:
                sent = asyncio.gather(*receipts, return_exceptions=True)
            for outcome in await asyncio.shield(sent):
                if isinstance(outcome, BaseException):
                    raise outcome

    async def send_dead_letter(self, **letter: str | int) -> None:
        await self.send([(_DEAD_LETTERS, json.dumps(letter).encode())])

    @asynccontextmanager
    async def consumer(
        self, topic: str, group: str, listener: ConsumerRebalanceListener | None = None
    ) -> AsyncIterator[AIOKafkaConsumer]:
        await self.connect()
        consumer = AIOKafkaConsumer(
            group_id=group,
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            session_timeout_ms=_SESSION_MS,
            heartbeat_interval_ms=_SESSION_MS // 6,
            **self._options,
        )
        consumer.subscribe([topic], listener=listener)
        try:
            async with outages():
                await consumer.start()
                yield consumer
        finally:
            await briefly(consumer.stop())

    async def create_topics(self, wanted: set[str], partitions: int) -> None:
        """Leaves alone those that exist."""
        admin = AIOKafkaAdminClient(**self._options)
        try:
            await admin.start()
            if missing := wanted.difference(await admin.list_topics()):
                replicas = min(_REPLICAS, len((await admin.describe_cluster())["brokers"]))
                topics = [NewTopic(name, partitions, replicas) for name in missing]
                for _, code, *_ in (await admin.create_topics(topics)).topic_errors:
                    if code not in (0, TopicAlreadyExistsError.errno):
                        raise for_code(code)
        finally:
            await admin.close()


@asynccontextmanager
async def outages() -> AsyncIterator[None]:
    try:
        yield
    except (KafkaError, OSError) as error:
        raise Unavailable("KAFKA_UNAVAILABLE", "Kafka is unavailable") from error


async def briefly(stopping: Awaitable[None]) -> None:
    """Bounds the time that a client takes to stop: it waits for brokers, which may be gone."""
    with suppress(KafkaError, OSError):
        await asyncio.wait_for(stopping, _STOP_SECONDS)


class _ReloadingContext(ssl.SSLContext):
    """aiokafka never replaces its SSL context, so this one delegates to the latest CA file's."""

    _contexts: Reloading[ssl.SSLContext]

    @classmethod
    def trusting(cls, ca_file: Path) -> Self:
        def load(_: bytes) -> ssl.SSLContext:
            try:
                return ssl.create_default_context(cafile=ca_file)
            except OSError as error:
                raise SetupError(f"cannot use kafka_ca_file: {error}") from None

        context = cls(ssl.PROTOCOL_TLS_CLIENT)
        context._contexts = Reloading({"kafka_ca_file": ca_file}, load)
        return context

    def wrap_bio(self, *args: Any, **kwargs: Any) -> ssl.SSLObject:
        return self._contexts.current().wrap_bio(*args, **kwargs)


def _options(settings: Settings) -> dict[str, Any]:
    options: dict[str, Any] = {
        "bootstrap_servers": list(settings.kafka_servers),
        "client_id": "fanfold",
    }
    uses_tls = settings.kafka_tls or settings.kafka_ca_file
    options["security_protocol"] = "SSL" if uses_tls else "PLAINTEXT"
    if settings.kafka_ca_file:
        options["ssl_context"] = _ReloadingContext.trusting(settings.kafka_ca_file)
    elif uses_tls:
        options["ssl_context"] = ssl.create_default_context()
    if bool(settings.kafka_username) != bool(settings.kafka_password):
        raise SetupError("set both kafka_username and kafka_password, or neither")
    if settings.kafka_password:
        options |= {
            "security_protocol": f"SASL_{options['security_protocol']}",
            "sasl_mechanism": settings.kafka_mechanism,
            "sasl_plain_username": settings.kafka_username,
            "sasl_plain_password": settings.kafka_password.get_secret_value(),
        }
    return options
