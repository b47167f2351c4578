"""What is remembered of an unfinished import: its batches, and its *restrictions*.

A restriction is something that a record made private, hidden or deleted. A later record of the same
import cannot undo it.
"""

import json
from collections.abc import Collection, Mapping, Sequence
from hashlib import blake2b

from fanfold_server.events.live_writes import Pair
from fanfold_server.events.versions import Thing
from fanfold_server.infra.postgres.database import Connection, queries, row_count
from fanfold_server.transfer.records import BatchKey, Refusal

_SQL = queries(__file__)


async def recall(connection: Connection, batch: BatchKey) -> dict[int, Refusal] | None:
    stored = await connection.fetchval(_SQL["recall"], *batch)
    return stored and {int(at): Refusal(*it) for at, it in json.loads(stored).items()}


async def remember(connection: Connection, batch: BatchKey, refused: Mapping[int, Refusal]) -> None:
    await connection.execute(_SQL["remember"], *batch, json.dumps(refused))


def key_of(*names: str) -> Pair:
    """A restriction's key for something that may not be stored yet, and so has no number."""
    digest = blake2b("\0".join(names).encode(), digest_size=8).digest()
    return 0, int.from_bytes(digest, signed=True)


async def restricted(
    connection: Connection, import_id: str, thing: Thing, pairs: Collection[Pair]
) -> set[Pair]:
    if not (import_id and pairs):
        return set()
    rows = await connection.fetch(_SQL["restricted"], import_id, thing, *zip(*pairs, strict=True))
    return {(owner, subject) for owner, subject in rows}


async def restrict(
    connection: Connection, import_id: str, thing: Thing, pairs: Collection[Pair]
) -> None:
    if import_id and pairs:
        await connection.execute(_SQL["restrict"], import_id, thing, *zip(*pairs, strict=True))


async def add_doubts(connection: Connection, users: Collection[int]) -> None:
    if users:
        await connection.execute(_SQL["add_doubts"], users)


async def in_doubt(connection: Connection, accounts: Sequence[int]) -> set[int]:
    if not accounts:
        return set()
    rows = await connection.fetch(_SQL["restricted"], "", "doubt", accounts, [0] * len(accounts))
    return {account for account, _ in rows}


async def end_doubts(connection: Connection, users: Collection[int]) -> list[int]:
    """Returns those who were in doubt."""
    return [user for (user,) in await connection.fetch(_SQL["end_doubts"], users)] if users else []


async def forget(connection: Connection, import_id: str) -> None:
    await connection.execute(_SQL["forget"], import_id)


async def purge_batches(connection: Connection, limit: int) -> int:
    return row_count(await connection.execute(_SQL["purge_batches"], limit))


async def purge_restrictions(connection: Connection, limit: int) -> int:
    return row_count(await connection.execute(_SQL["purge_restrictions"], limit))
