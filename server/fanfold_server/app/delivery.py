"""Starts the delivery of events to the destinations that the settings name."""

from contextlib import AsyncExitStack
from functools import partial
from typing import TYPE_CHECKING

from fanfold_server.events.delivery import destinations
from fanfold_server.events.delivery.courier import Courier
from fanfold_server.events.delivery.destinations import Destination
from fanfold_server.infra.errors import SetupError, Unavailable
from fanfold_server.infra.postgres.database import Database
from fanfold_server.infra.settings import Settings
from fanfold_server.infra.tasks import Background

if TYPE_CHECKING:
    from fanfold_server.infra.kafka.brokers import Brokers

# Two, so that a lease can be renewed while the log is being read.
CONNECTIONS = 2


class Delivery:
    def __init__(
        self, settings: Settings, brokers: "Brokers | None", stack: AsyncExitStack
    ) -> None:
        """Checks the settings, and connects to nothing. Clients are imported only if needed."""
        self._settings = settings
        self.destinations: list[Destination] = []
        if settings.webhook_url:
            from fanfold_server.events.delivery.webhook import Webhook

            self._add(Webhook(settings.webhook_url.get_secret_value(), settings), stack)
        if settings.events_topic:
            if not brokers:
                raise SetupError("events_topic needs kafka_servers")
            if settings.events_topic in {*brokers.own_topics, settings.bucket_events_topic}:
                raise SetupError("events_topic names a topic that Fanfold uses for something else")
            from fanfold_server.events.delivery.topic import Topic

            self._add(Topic(brokers, settings.events_topic), stack)

    async def start(
        self, database: Database, background: Background, delivers: bool, retry_seconds: float
    ) -> None:
        """A process that does not deliver still registers, so that its first write is delivered."""
        for destination in self.destinations:
            name = destination.name
            register = partial(destinations.register, database, name)
            try:
                await register()
            except Unavailable as error:
                raise SetupError(f"cannot start: {error}") from None
            background.repeat(f"{name} registration", destinations.REGISTER_SECONDS, register)
            if delivers:
                courier = Courier(database, destination, self._settings)
                background.repeat(f"{name} delivery", retry_seconds, courier.run)

    def _add(self, destination: Destination, stack: AsyncExitStack) -> None:
        self.destinations.append(destination)
        stack.push_async_callback(destination.close)
