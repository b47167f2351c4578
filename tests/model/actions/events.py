"""Reading the events. The model judges every reply."""

from tests.model.actions.base import Base
from tests.model.driver import outcome_of
from tests.model.events import Consumer

_MAX_CONSUMERS = 3
_LARGEST_PAGE = 1_000


class EventActions(Base):
    def __init__(self, driver):
        super().__init__(driver)
        self.consumers = []
        # That of the reader of every type, from whom the log learns its order.
        self._cursor = ""

    def add_consumer(self, types=(), from_now=False):
        consumer = Consumer(self.world.log, types, from_now)
        self.consumers = [*self.consumers, consumer][-_MAX_CONSUMERS:]
        return consumer

    async def read_every_event(self):
        messages, caught_up = [], False
        while not caught_up:
            page = await self.server.call(
                "ListEvents", cursor=self._cursor, page_size=_LARGEST_PAGE
            )
            messages += page.events
            self._cursor, caught_up = page.cursor, page.caught_up
        self.world.log.extend(messages)
        self.reached["events"] += len(messages)

    async def consume(self, consumer, size):
        """False if its cursor has expired. It reads first, so no other call prepares its way."""
        page = await outcome_of(
            self.server.call("ListEvents", page_size=size, **consumer.request())
        )
        self.change_server()
        await self.read_every_event()
        if page == "OUT_OF_RANGE":
            consumer.check_expiry()
            self.consumers = [it for it in self.consumers if it is not consumer]
            self.reached["cursors expired"] += 1
            return False
        assert not isinstance(page, str), f"Events: ListEvents was {page} with nothing wrong"
        consumer.check(page, size)
        self.reached["pages of chosen events"] += bool(consumer.types and page.events)
        return True

    async def purge_events(self, kept):
        """All but the newest few."""
        await self.read_every_event()
        log = self.world.log
        count = max(0, len(log.messages) - log.purged - kept)
        await self.driver.ledger.purge_events(count)
        log.purged += count
