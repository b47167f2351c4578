"""Makes the writes that were held for a post, now that it has come."""

import structlog

from fanfold_server.infra.errors import CallError, Unavailable
from fanfold_server.posts import deferred
from fanfold_server.posts.deferred import DeferredWrite, Kind, from_json
from fanfold_server.posts.delete import ReplayedPosts
from fanfold_server.posts.model import Content, Draft
from fanfold_server.reactions.old_signals import ReplayedSignals

log = structlog.get_logger()

_WRITES_PER_QUERY = 100


class HeldWrites(ReplayedPosts, ReplayedSignals):
    async def release(self, post_id: str) -> None:
        """It can be cut short and run again, since each write has a version."""
        while True:
            async with self.database.connection() as connection:
                writes = await deferred.ready(connection, post_id, _WRITES_PER_QUERY)
            if not writes:
                return
            for write in writes:
                try:
                    await self._make(write)
                except Unavailable:
                    raise
                except CallError as error:
                    log.warning("a held write was refused", kind=write.kind, reason=error.reason)
                async with self.database.connection() as connection:
                    await deferred.remove(connection, write)

    async def _make(self, write: DeferredWrite) -> None:
        user_id, post_id, arguments = write.actor_id, write.post_id, write.arguments
        match Kind(write.kind):
            case Kind.CREATE:
                content, (parent, original) = Content(**from_json(arguments)), arguments["links"]
                draft = Draft(
                    user_id, post_id, content, parent, original, arguments["microseconds"]
                )
                await self.create(draft, write.version)
            case Kind.EDIT:
                await self.edit(user_id, post_id, from_json(arguments), write.version)
            case Kind.REACT:
                await self.react(user_id, post_id, arguments["kind"], write.version)
            case Kind.UNDO_REPOST:
                await self.undo_repost(user_id, post_id, write.version)
            case Kind.FEATURES:
                await self.set_post_features(post_id, arguments["features"], write.version)
