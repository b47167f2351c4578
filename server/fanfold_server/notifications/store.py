"""Changes the rows of notifications. Each change needs a transaction that holds the one lock."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from fanfold_server.events.changes import NewJob
from fanfold_server.events.reports import Act
from fanfold_server.events.transaction import record
from fanfold_server.events.types import BadgesChanged
from fanfold_server.infra.positions import SEQUENCE_BITS
from fanfold_server.infra.postgres.database import BY_INDEX, Connection, columns, queries

_SQL = queries(__file__)


class News(NamedTuple):
    """A new notification, from an actor who is not hidden from its recipient."""

    type: int
    recipient_id: str
    actor_id: str
    post_id: str
    feed_id: str
    # The post that the recipient must be able to see, or 0.
    post: int
    is_edited: bool


async def try_lock(connection: Connection) -> bool:
    return bool(await connection.fetchval(_SQL["try_lock"]))


async def take(connection: Connection, most: int) -> list[tuple[int, Act]]:
    """Removes about this many of the oldest new acts, and gives each a number."""
    ((number, rows),) = await connection.fetch(_SQL["take"], most)
    return [
        (number := max(number + 1, time_ms << SEQUENCE_BITS), Act(*fields))
        for time_ms, acts in rows
        for fields in json.loads(acts)
    ]


async def apply(
    connection: Connection, acts: Sequence[tuple[int, Act]]
) -> tuple[list[str], list[News]]:
    """No act may come twice. Returns the users whose notifications changed, and what is new."""
    rows = [(number, *act) for number, act in acts]
    ((user_ids, news),) = await connection.fetch(_SQL["apply"], *columns(rows, 7))
    return user_ids, [News(*fields) for fields in json.loads(news)]


async def withdraw(connection: Connection, account: int, limit: int) -> list[str]:
    """Takes a deleted user or feed out of some notifications, and returns whose those are."""
    await connection.execute(_SQL["lock"])
    user_ids: list[str] = await connection.fetchval(_SQL["withdraw"], account, limit)
    await record(connection, badge_jobs(user_ids))
    return user_ids


async def notified_by(connection: Connection, actor: int, above: int, limit: int) -> dict[int, str]:
    """The next users whom an account has notified, by number. It needs no lock."""
    rows = await connection.fetch(_SQL["notified_by"], actor, above, limit)
    return {row["number"]: row["user_id"] for row in rows}


async def purge(days: float, connection: Connection, limit: int) -> int:
    age_ms = int(days * 86_400_000)
    if not await connection.fetchval(_SQL["any_old"], age_ms):
        return 0
    await connection.execute(f"{BY_INDEX}; {_SQL['lock']}")
    ((count, user_ids),) = await connection.fetch(_SQL["purge"], age_ms, limit)
    await record(connection, badge_jobs(user_ids))
    return int(count)


def badge_jobs(user_ids: Sequence[str]) -> list[NewJob]:
    return [NewJob(BadgesChanged(user_ids), BadgesChanged.queue)] if user_ids else []
