"""Marking notifications as read. A user has one mark for each type, which only moves forward."""

from collections.abc import Sequence
from dataclasses import dataclass

from fanfold.v1.admin_pb2 import EVENT_TYPE_NOTIFICATIONS_READ
from fanfold_hotpath.tokens import Signer
from fanfold_server.events.changes import Change, Write
from fanfold_server.events.reports import LogEvent
from fanfold_server.events.transaction import Transaction
from fanfold_server.events.types import BadgesChanged
from fanfold_server.infra.postgres.database import columns, queries
from fanfold_server.infra.sealed_tokens import seal, unseal

_SQL = queries(__file__)


def read_token(signer: Signer, user_id: str, seen: Sequence[int]) -> str:
    return seal(signer, seen, "read", user_id)


def seen_by(signer: Signer, user_id: str, token: str) -> list[int]:
    return unseal(signer, "read_token", token, "read", user_id)


@dataclass
class MarkRead(Change):
    # For each type from 1 up, the number of the latest notification that a page had seen, or 0.
    seen: Sequence[int]

    @staticmethod
    async def apply(transaction: Transaction, writes: "Sequence[Write[MarkRead]]") -> None:
        connection, writes = transaction.connection, [it for it in writes if not it.user.deleted]
        rows = await connection.fetch(_SQL["load"], [write.user.number for write in writes])
        marks = {(user, kind): number for user, kind, number in rows}
        changed: dict[tuple[int, int], int] = {}
        for write in writes:
            user, event = write.user.number, BadgesChanged([write.user_id])
            moved = {
                (user, kind): number
                for kind, number in enumerate(write.change.seen, 1)
                if number > marks.get((user, kind), 0)
            }
            marks |= moved
            changed |= moved
            (write.emit if moved else write.confirm)(event)
            if moved:
                write.log(LogEvent(EVENT_TYPE_NOTIFICATIONS_READ, write.user_id))
        if changed:
            await connection.execute(_SQL["store"], *columns(changed, 2), list(changed.values()))

    def content(self) -> tuple[object, ...]:
        return "read", *self.seen
