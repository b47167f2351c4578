"""Request IDs, which make a retried write take effect once."""

import hashlib
import json
from typing import NamedTuple

from fanfold_server.infra.postgres.database import Connection, queries, row_count

_SQL = queries(__file__)
_REMEMBERED_SECONDS = 24 * 3600
_to_json = json.JSONEncoder(default=bytes.hex).encode


class Request(NamedTuple):
    """What is remembered of the call that first used a request ID."""

    # For a new post, the position of the write.
    position: int | None
    fingerprint: bytes
    outcome: str | None


def fingerprint(content: tuple[object, ...]) -> bytes:
    return hashlib.sha256(_to_json(content).encode()).digest()[:16]


async def purge(connection: Connection, limit: int) -> int:
    return row_count(await connection.execute(_SQL["purge"], _REMEMBERED_SECONDS, limit))
