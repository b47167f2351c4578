"""Joins a post that has come to the replies, quotes and reposts that were imported without it."""

from collections.abc import Mapping, Sequence

from fanfold_server.infra.cluster import clock
from fanfold_server.infra.errors import ReplyToItself
from fanfold_server.infra.postgres.database import Connection
from fanfold_server.infra.queues import Queue
from fanfold_server.jobs import store as jobs
from fanfold_server.jobs.model import JobKind
from fanfold_server.posts import placeholders
from fanfold_server.posts import store as posts
from fanfold_server.posts.model import Link
from fanfold_server.posts.placeholders import Placeholder
from fanfold_server.transfer.imports import imported_posts


async def make_way(
    connection: Connection, post_id: str, above: Sequence[Link]
) -> Placeholder | None:
    """Removes the placeholder with this ID, if any. `above` has its parent or original."""
    if not await placeholders.find(connection, [post_id]):
        return None
    named = [post_id, *(link.post_id for link in above)]
    if stand_in := (await placeholders.lock(connection, named, [post_id])).get(post_id):
        for link in above:
            if await placeholders.is_above(connection, stand_in.position, link.position):
                raise ReplyToItself
        await placeholders.remove(connection, [stand_in.position])
    return stand_in


async def join(connection: Connection, moves: Mapping[int, int]) -> list[int]:
    """Takes the position of each removed placeholder, and that of the post which it stood for.

    Returns the posts that have changed. Their cached copies must go before the reply.
    """
    if not moves:
        return []
    seconds = await placeholders.second_reposts(connection, moves)
    await posts.delete(connection, seconds)
    changed = await placeholders.move_links(connection, moves)
    audience = await imported_posts.audience(connection, changed)
    counts = {"positions": [*changed, *moves.values()], "user_ids": []}
    for kind, subject in (JobKind.IMPORTED_COUNTS, counts), (JobKind.IMPORTED_POSTS, audience):
        position = await clock.next_position(connection)
        await jobs.add(connection, position, Queue.IMPORT, kind, **subject)
    return changed
