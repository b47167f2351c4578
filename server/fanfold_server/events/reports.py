"""What a write reports, in its own transaction: events for the app, and acts to notify users of.

These are not the events of types.py, which say what to refresh and are stored as jobs.
"""

import json
from collections.abc import Sequence
from typing import NamedTuple

from fanfold_server.infra.postgres.database import Connection, queries

_SQL = queries(__file__)
# Their readers take whole rows, so none may be large.
_PER_ROW = 200


class LogEvent(NamedTuple):
    """An Event of admin.proto. It is stored as an array, so the fields' order cannot change."""

    type: int
    user_id: str = ""
    target_id: str = ""
    post_id: str = ""
    feed_id: str = ""
    upload_id: str = ""
    notification_type: int = 0


class Act(NamedTuple):
    """Something that a user is notified of. It too is stored as an array."""

    # A NotificationType.
    type: int
    # In a request to follow, or an approval, a feed's account stands for its owner.
    actor: int
    recipient: int
    # The position of the post that its group is about, or 0.
    subject: int = 0
    # The post that the recipient must be able to see: the subject, or a repost of it.
    post: int = 0
    # False if the write undoes it.
    stands: bool = True


def as_rows(reports: Sequence[LogEvent] | Sequence[Act]) -> tuple[list[int], list[str]]:
    """The size and the JSON of each row that holds them."""
    chunks = [reports[at : at + _PER_ROW] for at in range(0, len(reports), _PER_ROW)]
    return list(map(len, chunks)), list(map(json.dumps, chunks))


async def oldest_act(connection: Connection) -> int | None:
    """The ID of the oldest row of acts that have not become notifications yet."""
    row_id: int | None = await connection.fetchval(_SQL["oldest_act"])
    return row_id


async def newest_act(connection: Connection) -> int:
    row_id: int = await connection.fetchval(_SQL["newest_act"])
    return row_id
