"""The events that the writes should have left, and what a consumer's cursor should lead to."""

from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from fanfold.v1.admin_pb2 import EventType
from fanfold.v1.feed_pb2 import NotificationType


class Event(NamedTuple):
    type: str
    user: str = ""
    target: str = ""
    post: str = ""
    feed: str = ""
    notification_type: str = "UNSPECIFIED"

    @classmethod
    def of(cls, message):
        return cls(
            EventType.Name(message.type).removeprefix("EVENT_TYPE_"),
            *(message.user_id, message.target_id, message.post_id, message.feed_id),
            NotificationType.Name(message.notification_type).removeprefix("NOTIFICATION_TYPE_"),
        )


class _Expected(NamedTuple):
    event: Event
    # Ticks. Two writes that were under way at once may come in either order.
    began: int
    committed: int
    is_sure: bool


class Log:
    def __init__(self):
        self.tick = count().__next__
        # The messages in the order in which they first came, which is the order for good.
        self.messages = []
        self.purged = 0
        self._expected = []
        self._ids = set()

    def expect(self, *event, is_sure=True, began=None, **fields):
        """For a write that has just committed. Not sure if an erasure may have come first."""
        now = self.tick()
        began = now if began is None else began
        self._expected.append(_Expected(Event(*event, **fields), began, now, is_sure))

    def extend(self, messages):
        """Takes all that a reader of every type was given until it had caught up."""
        for message in messages:
            event = Event.of(message)
            assert message.event_id not in self._ids, f"Events: {event} came twice"
            match = next((it for it in self._expected if it.event == event), None)
            assert match, f"Events: no write explains {event}. Expected: {self._expected[:3]}"
            self._expected.remove(match)
            if not match.is_sure:
                self._allow_for_twin(event)
            passed = [it for it in self._expected if it.committed < match.began]
            self._give_up_on(passed, f"before {event}")
            self._ids.add(message.event_id)
            self.messages.append(message)
        self._give_up_on(list(self._expected), "though the reader has caught up")

    def _allow_for_twin(self, event):
        """What was taken for an unsure write's event may have been the next sure one's."""
        twin = next((it for it in self._expected if it.is_sure), None)
        if twin and twin.event == event:
            self._expected[self._expected.index(twin)] = twin._replace(is_sure=False)

    def _give_up_on(self, expected, when):
        for it in expected:
            assert not it.is_sure, f"Events: {it.event} never came, {when}"
            self._expected.remove(it)


@dataclass
class Consumer:
    log: Log
    types: tuple = ()
    from_now: bool = False
    cursor: str = ""
    # How many of the log's events it has passed.
    place: int = 0
    caught_up: bool = False

    def request(self):
        types = [f"EVENT_TYPE_{it}" for it in self.types]
        return {"cursor": self.cursor, "types": types, "from_now": self.from_now}

    def check(self, page, size):
        """The log must have been extended since the call."""
        log = self.log
        if not self.cursor:
            self.place = len(log.messages) if self.from_now else log.purged
        assert self.place >= log.purged, "Events: an expired cursor left a silent gap"
        ahead = self._ahead()
        given, due = list(page.events), [log.messages[at] for at in ahead[:size]]
        assert given == due, f"Events: {self.request()} gave {given}, and not {due}"
        if page.caught_up:
            assert len(ahead) <= size, "Events: a consumer caught up with events still to come"
            self.place = len(log.messages)
        else:
            assert len(given) == size, "Events: a short page has not caught up"
            self.place = ahead[size - 1] + 1
        assert page.cursor, "Events: the cursor is empty"
        self.cursor, self.caught_up = page.cursor, page.caught_up

    def check_expiry(self):
        assert self.cursor, "Events: a call with no cursor was told that it had expired"
        assert self.place < self.log.purged, "Events: a cursor expired with nothing gone after it"

    def _ahead(self):
        messages = self.log.messages
        return [
            at
            for at in range(self.place, len(messages))
            if not self.types or Event.of(messages[at]).type in self.types
        ]
