"""Pages through a user's followers, follows, requests, blocks or mutes, newest first."""

from typing import Literal

from fanfold_server.graph.model import Edge, Hide
from fanfold_server.infra.postgres.database import Connection, queries
from fanfold_server.timelines.followers import Cursor

_SQL = queries(__file__)

Listing = Literal["followers", "follows", "requests"] | Hide


async def admitted_viewer(connection: Connection, user_id: str, viewer_id: str) -> int | None:
    """The viewer's number, or 0 if they are unknown. None if they may not see the user's lists."""
    ((viewer, is_hidden),) = await connection.fetch(_SQL["viewer"], user_id, viewer_id)
    return None if is_hidden else viewer


async def page(
    connection: Connection,
    listing: Listing,
    user_id: str,
    after: Cursor,
    limit: int,
    viewer: int | None,
) -> list[Edge]:
    """A list of followers or follows leaves out those who are hidden from the viewer, if any."""
    if isinstance(listing, Hide):
        rows = await connection.fetch(_SQL["hides"], user_id, *after, limit, listing)
    elif listing == "requests":
        rows = await connection.fetch(_SQL[listing], user_id, *after, limit)
    else:
        rows = await connection.fetch(_SQL[listing], user_id, *after, limit, viewer)
    return [Edge(*row) for row in rows]
