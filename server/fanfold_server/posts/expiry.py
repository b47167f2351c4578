"""Erases the posts that have expired. Reads and writes take them as deleted even before that."""

from fanfold_server.events.writer import Writer
from fanfold_server.infra.postgres.database import Database
from fanfold_server.posts import store
from fanfold_server.posts.delete import TakeDownPost

_POSTS_AT_ONCE = 200


async def erase_expired(database: Database, writer: Writer) -> None:
    while True:
        async with database.connection() as connection:
            post_ids = await store.expired(connection, _POSTS_AT_ONCE)
        for write in await writer.write_all([TakeDownPost("", it) for it in post_ids]):
            if write.error:
                raise write.error
        if len(post_ids) < _POSTS_AT_ONCE:
            return
