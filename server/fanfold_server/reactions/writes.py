"""Reacting to a post, and taking that back."""

from fanfold_server.events.transaction import Change, Writes
from fanfold_server.events.versions import Thing
from fanfold_server.infra.errors import PostNotFound
from fanfold_server.infra.queues import Queue
from fanfold_server.jobs.model import JobKind
from fanfold_server.posts import store as posts
from fanfold_server.posts.model import Link
from fanfold_server.reactions import store as reactions


class ReactionWrites(Writes):
    async def set(self, user_id: str, post_id: str, kind: str | None, request_id: str) -> None:
        """None takes the reaction back."""
        async with self._change(user_id, request_id, "react", post_id, kind) as change:
            if change.is_new:
                subject = await posts.subject(change.connection, post_id, change.user.number)
                if subject is None or (kind and not subject.is_visible):
                    raise PostNotFound
                half_life_days = self.settings.affinity_half_life_days
                await set_reaction(change, subject.link, kind, half_life_days)
                if kind is None:
                    await change.keep_from_imports(
                        change.user, Thing.REACTION, subject.link.position
                    )
        # Counts can wait for the worker's next look, and then share one fold.
        await self._show(self.caches.reactions.forget(user_id), wakes_worker=False)


async def set_reaction(change: Change, post: Link, kind: str | None, half_life_days: float) -> None:
    connection, actor, (position, _, author) = change.connection, change.user.number, post
    old = await reactions.get(connection, actor, position)
    old_kind = old.kind if old else None
    if kind == old_kind:
        return
    await reactions.replace(connection, actor, position, old_kind, kind)
    if old is None:
        await reactions.earn(connection, actor, author, half_life_days)
    elif kind is None:
        await reactions.take_back(connection, actor, author, old.create_time, half_life_days)
    user_id = change.user.user_id
    await change.add_job(
        Queue.REACTION, JobKind.REACTION, user_id=user_id, position=position, target=author
    )
