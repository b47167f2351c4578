"""What the imports of every kind share."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from fanfold_server.config import Settings
from fanfold_server.errors import UserDeleted
from fanfold_server.model import JobKind, Lane
from fanfold_server.records import FollowRecord, HideRecord, Tally
from fanfold_server.store import clock, imports, jobs
from fanfold_server.store.database import Connection

Relation = TypeVar("Relation", FollowRecord, HideRecord)


@dataclass
class Batch:
    connection: Connection
    tally: Tally
    settings: Settings
    # Users whose cached follows or blocks must go before the reply.
    readers: list[str] = field(default_factory=list)

    async def add_job(self, kind: JobKind, /, **subject: Any) -> None:
        """It comes last, since its position holds the watermark back until the commit."""
        position = await clock.next_position(self.connection)
        await jobs.add(self.connection, position, Lane.IMPORT, kind, **subject)

    async def pairs(self, records: Mapping[int, Relation]) -> dict[int, imports.Pair]:
        """Each record's two users as numbers. One that names a deleted user is refused."""
        named = {it.user_id for it in records.values()} | {it.target_id for it in records.values()}
        numbers = await imports.ensure_users(self.connection, named)
        pairs = {at: (numbers[it.user_id], numbers[it.target_id]) for at, it in records.items()}
        if min(numbers.values(), default=0) < 0:
            for at in [at for at, pair in pairs.items() if min(pair) < 0]:
                user, _ = pairs.pop(at)
                self.tally.refuse(at, UserDeleted("user_id" if user < 0 else "target_id"))
        return pairs
