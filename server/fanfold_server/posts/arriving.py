"""Joins a post that has come to the replies, quotes and reposts that were imported without it."""

from collections.abc import Mapping, Sequence
from typing import Any

from fanfold_server.events.changes import Write
from fanfold_server.events.types import CountsImported, PostsRewritten
from fanfold_server.infra.errors import AlreadyReposted, ReplyToItself
from fanfold_server.infra.postgres.database import Connection
from fanfold_server.posts import placeholders, store
from fanfold_server.posts.model import Link
from fanfold_server.posts.placeholders import Placeholder
from fanfold_server.posts.reposts import Reposts


async def make_way(
    connection: Connection, post_id: str, above: Sequence[Link]
) -> Placeholder | None:
    """Removes the placeholder with this ID, if any. `above` has the post's parent or original."""
    named = [post_id, *(link.post_id for link in above)]
    if stand_in := (await placeholders.lock(connection, named, [post_id])).get(post_id):
        for link in above:
            if await placeholders.is_above(connection, stand_in.position, link.position):
                raise ReplyToItself
        await placeholders.remove(connection, [stand_in.position])
    return stand_in


async def join(connection: Connection, write: Write[Any], moves: Mapping[int, int]) -> None:
    """Takes the position of each removed placeholder, and that of the post which it stood for."""
    if not moves:
        return
    moving = await placeholders.moving_reposts(connection, moves)
    reposts, seconds = await Reposts.load(connection, set(moving.values())), {}
    for position, user_and_original in moving.items():
        try:
            reposts.add(*user_and_original)
        except AlreadyReposted:
            seconds[position] = False
    await store.delete(connection, seconds)
    changed = await placeholders.move_links(connection, moves)
    write.emit(PostsRewritten(changed))
    write.emit(CountsImported([*changed, *moves.values()]))
    write.emit(await store.as_imported(connection, changed))
