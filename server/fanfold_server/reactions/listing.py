"""Pages through the reactions to one post, newest first. Their users are still to be judged."""

from typing import NamedTuple

from fanfold_server.infra.postgres.database import Connection, queries

_SQL = queries(__file__)


class Cursor(NamedTuple):
    """The last reaction that was read."""

    microseconds: int
    actor: int


# In the year 2255. Postgres converts it through a float, which is exact up to here.
START = Cursor(1 << 53, 0)


class Listed(NamedTuple):
    cursor: Cursor
    user_id: str
    kind: str


async def page(
    connection: Connection, post: int, kind: str, after: Cursor, limit: int
) -> list[Listed]:
    """An empty `kind` means every kind."""
    rows = await connection.fetch(_SQL["page"], post, kind, *after, limit)
    return [Listed(Cursor(made, actor), *rest) for made, actor, *rest in rows]
