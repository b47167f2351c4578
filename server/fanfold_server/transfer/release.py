"""The job that makes the writes which were deferred for a post, now that it has come."""

from dataclasses import dataclass

import structlog

from fanfold_server.events.changes import Change
from fanfold_server.events.writer import Writer
from fanfold_server.feeds.ranking.writes import SetFeatures
from fanfold_server.infra.errors import CallError, must_be_sent_again
from fanfold_server.infra.postgres.database import Database
from fanfold_server.jobs.model import Job
from fanfold_server.named_feeds.items import SetItem
from fanfold_server.posts import deferred
from fanfold_server.posts.create import CreatePost
from fanfold_server.posts.deferred import DeferredWrite, Kind, from_json
from fanfold_server.posts.delete import UndoRepost
from fanfold_server.posts.edit import EditPost
from fanfold_server.posts.model import Audience, Content, Draft
from fanfold_server.reactions.writes import SetReaction

log = structlog.get_logger()

_WRITES_AT_ONCE = 100


@dataclass(frozen=True)
class Release:
    database: Database
    writer: Writer

    async def run(self, job: Job) -> None:
        """It can be cut short and run again, since each write has a version."""
        while True:
            async with self.database.connection() as connection:
                ready = await deferred.ready(connection, job.subject["post_id"], _WRITES_AT_ONCE)
            if not ready:
                return
            writes = await self.writer.write_all(list(map(_change, ready)))
            for stored, write in zip(ready, writes, strict=False):
                if isinstance(write.error, CallError) and not must_be_sent_again(write.error):
                    reason = write.error.reason
                    log.warning("a deferred write was refused", kind=stored.kind, reason=reason)
                elif write.error:
                    raise write.error
            async with self.database.connection() as connection:
                await deferred.remove(connection, ready)


def _change(write: DeferredWrite) -> Change:
    user_id, post_id, arguments = write.actor_id, write.post_id, write.arguments
    match Kind(write.kind):
        case Kind.CREATE:
            content, (parent, original) = Content(**from_json(arguments)), arguments["links"]
            draft = Draft(
                *(user_id, post_id, content, parent, original, arguments["microseconds"]),
                audience=arguments.get("audience", Audience.UNSPECIFIED),
                feed_ids=tuple(arguments.get("feed_ids", ())),
                expire_ms=arguments.get("expire_ms", 0),
            )
            return CreatePost(user_id, draft, version=write.version)
        case Kind.EDIT:
            return EditPost(user_id, post_id, from_json(arguments), version=write.version)
        case Kind.REACT:
            return SetReaction(user_id, post_id, arguments["kind"], version=write.version)
        case Kind.UNDO_REPOST:
            return UndoRepost(user_id, post_id, version=write.version)
        case Kind.FEATURES:
            return SetFeatures("", post_id, arguments["features"], version=write.version)
        case Kind.ITEM:
            asked = arguments["is_added"], arguments["microseconds"]
            return SetItem(arguments["user_id"], user_id, post_id, *asked, version=write.version)
