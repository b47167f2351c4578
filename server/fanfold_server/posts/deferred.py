"""Versioned writes that came ahead of a post that they name."""

import json
from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from fanfold_server.infra.postgres.database import Connection, queries
from fanfold_server.media.model import Attachment

_SQL = queries(__file__)
# What an edit awaits while it would leave its post blank or too large.
OTHER_EDITS = ""


class Kind(StrEnum):
    """Stored."""

    CREATE = "create"
    EDIT = "edit"
    REACT = "react"
    UNDO_REPOST = "undo_repost"
    FEATURES = "features"


class DeferredWrite(NamedTuple):
    awaited: str
    actor: int
    kind: str
    post_id: str
    version: int
    arguments: dict[str, Any]
    actor_id: str = ""
    turn: int = 0


def to_json(fields: Mapping[str, Any]) -> dict[str, Any]:
    """For fields of a post's content."""
    return {name: it.hex() if name == "payload" else it for name, it in fields.items()}


def from_json(arguments: Mapping[str, Any]) -> dict[str, Any]:
    fields = {name: arguments[name] for name in ("text", "payload") if name in arguments}
    if "payload" in fields:
        fields["payload"] = bytes.fromhex(fields["payload"])
    if "attachments" in arguments:
        fields["attachments"] = tuple(Attachment(*it) for it in arguments["attachments"])
    return fields


async def lock(connection: Connection, post_id: str) -> None:
    """Puts the storing of a post wholly before, or wholly after, the holding of a write for it."""
    await connection.execute(_SQL["lock"], post_id)


async def add(connection: Connection, write: DeferredWrite) -> None:
    await connection.execute(_SQL["add"], *write[:5], json.dumps(write.arguments))


async def exists(connection: Connection, awaited: str) -> bool:
    return bool(await connection.fetchval(_SQL["exists"], awaited))


async def ready(connection: Connection, awaited: str, limit: int) -> list[DeferredWrite]:
    rows = [DeferredWrite(*row) for row in await connection.fetch(_SQL["ready"], awaited, limit)]
    return [it._replace(arguments=json.loads(str(it.arguments))) for it in rows]


async def remove(connection: Connection, write: DeferredWrite) -> None:
    """Unless it has been held again since it was read."""
    await connection.execute(_SQL["remove"], *write[:5], write.turn)


async def empty(connection: Connection, author: int, post_id: str, up_to_version: int) -> None:
    """Erases the content that is held for a post that has been deleted."""
    await connection.execute(_SQL["empty"], author, post_id, up_to_version)


async def take_unfit_edits(
    connection: Connection, author: int, post_id: str
) -> list[tuple[int, dict[str, Any]]]:
    """Removes them, and returns each one's version and arguments."""
    rows = await connection.fetch(_SQL["take_unfit_edits"], author, post_id)
    return [(version, json.loads(arguments)) for version, arguments in rows]


async def queue_releases_among(connection: Connection, post_ids: Sequence[str]) -> None:
    await connection.execute(_SQL["queue_releases"], post_ids)


async def queue_missed_releases(connection: Connection) -> None:
    """For posts that came by a write with no version, which looks for none."""
    if awaited := await connection.fetchval(_SQL["sample"]):
        await queue_releases_among(connection, awaited)


async def any_being_released(connection: Connection, held_by_ms: int) -> bool:
    return bool(await connection.fetchval(_SQL["any_being_released"], held_by_ms))


async def count(connection: Connection, up_to: int) -> int:
    held: int = await connection.fetchval(_SQL["count"], up_to)
    return held


async def is_waiting(connection: Connection, user_id: str, post_id: str, version: int) -> bool:
    """`user_id` is empty for a post's features."""
    return bool(await connection.fetchval(_SQL["is_waiting"], user_id, post_id, version))


async def expire(connection: Connection, days: float, limit: int) -> list[dict[str, Any]]:
    """Drops those that have waited this long, and returns what names each."""
    rows = await connection.fetch(_SQL["expire"], round(days * 86_400_000), limit)
    return [dict(row) for row in rows]
