"""Versioned reactions and features."""

from collections.abc import Mapping

from fanfold_server.events import versions
from fanfold_server.events.versions import Thing
from fanfold_server.feeds.ranking import features as stored_features
from fanfold_server.infra.queues import Queue
from fanfold_server.jobs.model import JobKind
from fanfold_server.posts import store as posts
from fanfold_server.posts.deferred import DeferredWrite, Kind
from fanfold_server.posts.old_holding import ReplayedWrites, link_or_hold
from fanfold_server.reactions.writes import set_reaction


class ReplayedSignals(ReplayedWrites):
    async def react(self, user_id: str, post_id: str, kind: str | None, version: int) -> None:
        """None takes the reaction back."""
        async with self._acting(user_id) as change:
            connection, user = change.connection, change.user.number
            write = DeferredWrite(post_id, user, Kind.REACT, post_id, version, {"kind": kind})
            if change.user.deleted or not (post := await link_or_hold(connection, write)):
                return
            if await versions.claim(connection, user, Thing.REACTION, post.position, version):
                await set_reaction(change, post, kind, self.settings.affinity_half_life_days)
        await self._show(self.caches.reactions.forget(user_id), wakes_worker=False)

    async def set_user_features(
        self, user_id: str, features: Mapping[str, float], version: int
    ) -> None:
        async with self._acting(user_id) as change:
            connection, user = change.connection, change.user.number
            if not change.user.deleted and await versions.claim(
                connection, user, Thing.FEATURES, 0, version
            ):
                await stored_features.set_user_features(connection, user, features)
                await change.add_job(Queue.REACTION, JobKind.SIGNALS, user_id=user_id)
        await self._show(self.caches.signals.forget(user_id))

    async def set_post_features(
        self, post_id: str, features: Mapping[str, float], version: int
    ) -> None:
        async with self.database.transaction() as connection:
            write = DeferredWrite(
                post_id, 0, Kind.FEATURES, post_id, version, {"features": features}
            )
            if not (link := await link_or_hold(connection, write)):
                return
            post = await posts.at_position(connection, link.position)
        async with self._acting(post.author_id) as change:
            if not post.deleted and await versions.claim(
                change.connection, post.author, Thing.FEATURES, post.position, version
            ):
                await stored_features.set_post_features(change.connection, post.position, features)
                await change.add_job(Queue.REACTION, JobKind.EDIT, position=post.position)
        await self._show(self.caches.posts.show_edit(post.position))
