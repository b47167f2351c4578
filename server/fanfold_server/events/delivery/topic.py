"""Writes events to a Kafka topic, one message for each. It needs the `kafka` extra."""

from collections.abc import Collection, Sequence

from fanfold.v1 import admin_pb2 as pb
from fanfold_server.events.delivery.destinations import Name, NotDelivered
from fanfold_server.events.delivery.encoding import compact_json, fields_of
from fanfold_server.infra.errors import Unavailable
from fanfold_server.infra.kafka.brokers import Brokers
from fanfold_server.infra.kafka.ordered_writer import OrderedWriter
from fanfold_server.infra.telemetry.logs import describe


class Topic:
    name = Name.KAFKA
    types: Collection[int] = ()
    # Reading and encoding a batch holds up the process's other work, so it is kept short.
    batch_size = 250

    def __init__(self, brokers: Brokers, topic: str) -> None:
        self._writer = OrderedWriter(brokers, topic)

    async def send(self, events: Sequence[pb.Event]) -> None:
        messages = [(event.event_id.encode(), compact_json(fields_of(event))) for event in events]
        try:
            await self._writer.write(messages)
        except Unavailable as error:
            raise NotDelivered(describe(error.__cause__ or error)) from None

    async def close(self) -> None:
        await self._writer.close()
