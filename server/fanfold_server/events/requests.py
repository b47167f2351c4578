"""Gives each write its position, once per request ID."""

import hashlib
import json
from typing import NamedTuple

from fanfold_server.infra.cluster import clock
from fanfold_server.infra.errors import RequestIdReused, Unavailable
from fanfold_server.infra.postgres.database import Connection, queries, row_count

_SQL = queries(__file__)
_REMEMBERED_SECONDS = 24 * 3600


class Write(NamedTuple):
    position: int
    # An earlier call with this request ID has committed, at that position.
    is_retry: bool
    outcome: str | None = None


def fingerprint(*content: object) -> bytes:
    """Of the kind of write and its arguments, which a retry must repeat."""
    return hashlib.sha256(json.dumps(content, default=bytes.hex).encode()).digest()[:16]


async def begin(connection: Connection, actor: int, request_id: str, *content: object) -> Write:
    if not request_id:
        return Write(await clock.next_position(connection), is_retry=False)
    return await claim(connection, actor, request_id, fingerprint(*content))


async def claim(connection: Connection, actor: int, request_id: str, expected: bytes) -> Write:
    request = actor, request_id, expected
    if position := await connection.fetchval(_SQL["claim"], *request):
        return Write(position, is_retry=False)
    if earlier := await recall(connection, *request):
        return earlier
    raise Unavailable("REQUEST_EXPIRED", "the request ID expired during the call")


async def recall(
    connection: Connection, actor: int, request_id: str, expected: bytes
) -> Write | None:
    """The write that claimed this request ID, if one did."""
    earlier = await connection.fetchrow(_SQL["recall"], actor, request_id)
    if earlier is None:
        return None
    if earlier["fingerprint"] != expected:
        raise RequestIdReused
    return Write(earlier["position"], is_retry=True, outcome=earlier["outcome"])


async def set_outcome(connection: Connection, actor: int, request_id: str, outcome: str) -> None:
    await connection.execute(_SQL["set_outcome"], actor, request_id, outcome)


async def purge(connection: Connection, limit: int) -> int:
    return row_count(await connection.execute(_SQL["purge"], _REMEMBERED_SECONDS, limit))
