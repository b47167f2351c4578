"""The events that acknowledged writes are owed, beside those that a consumer got."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from fanfold.v1 import admin_pb2 as pb
from fanfold_loadtest.chaos.ledger import describe

# These belong to no single write of the load.
_BY_PRODUCTS = {pb.EVENT_TYPE_RECORDS_IMPORTED, pb.EVENT_TYPE_NOTIFICATION_CREATED}


class Change(NamedTuple):
    """What an event says. Two writes can make the same change, such as a follow that is renewed."""

    type: pb.EventType.ValueType
    user_id: str
    target_id: str = ""
    post_id: str = ""

    def __str__(self) -> str:
        return " ".join(filter(None, [pb.EventType.Name(self.type), *self[1:]]))


@dataclass
class Counts:
    acknowledged_writes: int
    # Of those, the ones that a failover lost. Their events may or may not have come.
    lost_writes: int
    # Without the repeats.
    events_of_writes: int
    other_events: int
    repeats: int


class EventLedger:
    def __init__(self) -> None:
        # When each write was first sent, and when each event first came.
        self._owed: defaultdict[Change, list[float]] = defaultdict(list)
        self._lost: defaultdict[Change, list[float]] = defaultdict(list)
        self._arrivals: defaultdict[Change, list[float]] = defaultdict(list)
        self._by_id: dict[str, Change] = {}
        self._repeats = 0
        self._repeated: list[str] = []
        self._altered: list[str] = []
        self._repeats_from = math.inf

    def acknowledge(self, change: Change, sent: float) -> None:
        self._owed[change].append(sent)

    def receive(self, event: pb.Event, now: float) -> None:
        change = Change(event.type, event.user_id, event.target_id, event.post_id)
        if event.event_id not in self._by_id:
            self._by_id[event.event_id] = change
            self._arrivals[change].append(now)
            return
        self._repeats += 1
        if self._by_id[event.event_id] != change:
            self._altered.append(str(change))
        elif now < self._repeats_from:
            self._repeated.append(str(change))

    def has_come(self, change: Change) -> bool:
        return bool(self._arrivals.get(change))

    def go_back(self, to: float, now: float) -> None:
        """Excuses the writes sent since then, and any repeat from now until the next verdict."""
        self._repeats_from = now
        for change, times in self._owed.items():
            self._lost[change] += [sent for sent in times if sent > to]
            times[:] = [sent for sent in times if sent <= to]

    def judge(self) -> list[str]:
        """Every write must be acknowledged, and the consumer must have caught up."""
        self._repeats_from = math.inf
        doubled, unexplained = list[str](), list[str]()
        for change, arrivals in self._arrivals.items():
            writes = len(self._owed.get(change, ())) + len(self._lost.get(change, ()))
            if change.type not in _BY_PRODUCTS:
                (doubled if writes else unexplained).extend(str(change) for _ in arrivals[writes:])
        return describe(
            "the events",
            missing=[str(change) for change in self._owed for _ in range(self._missing(change))],
            doubled=doubled,
            unexplained=unexplained,
            repeated=self._repeated,
            altered=self._altered,
        )

    def counts(self) -> Counts:
        owed, lost = (sum(map(len, it.values())) for it in (self._owed, self._lost))
        others = sum(change.type in _BY_PRODUCTS for change in self._by_id.values())
        return Counts(owed + lost, lost, len(self._by_id) - others, others, self._repeats)

    def _missing(self, change: Change) -> int:
        """An event that came before a write was sent cannot stand in for that write's own."""
        arrivals, missing = list(self._arrivals.get(change, ())), 0
        for sent in sorted(self._owed[change], reverse=True):
            if arrivals and arrivals[-1] >= sent:
                arrivals.pop()
            else:
                missing += 1
        return missing
