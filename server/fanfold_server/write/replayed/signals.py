"""Versioned reactions and features."""

from collections.abc import Mapping

from fanfold_server.model import JobKind, Lane
from fanfold_server.store import posts, tastes, versions
from fanfold_server.store.held import Held, Kind
from fanfold_server.store.versions import Thing
from fanfold_server.write.reactions import set_reaction
from fanfold_server.write.replayed.holding import ReplayedWrites, link_or_hold


class ReplayedSignals(ReplayedWrites):
    async def react(self, user_id: str, post_id: str, kind: str | None, version: int) -> None:
        """None takes the reaction back."""
        async with self._acting(user_id) as change:
            connection, user = change.connection, change.user.number
            write = Held(post_id, user, Kind.REACT, post_id, version, {"kind": kind})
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
                await tastes.set_user_features(connection, user, features)
                await change.add_job(Lane.REACTION, JobKind.SIGNALS, user_id=user_id)
        await self._show(self.caches.signals.forget(user_id))

    async def set_post_features(
        self, post_id: str, features: Mapping[str, float], version: int
    ) -> None:
        async with self.database.transaction() as connection:
            write = Held(post_id, 0, Kind.FEATURES, post_id, version, {"features": features})
            if not (link := await link_or_hold(connection, write)):
                return
            post = await posts.at_position(connection, link.position)
        async with self._acting(post.author_id) as change:
            if not post.deleted and await versions.claim(
                change.connection, post.author, Thing.FEATURES, post.position, version
            ):
                await tastes.set_post_features(change.connection, post.position, features)
                await change.add_job(Lane.REACTION, JobKind.EDIT, position=post.position)
        await self._show(self.caches.posts.show_edit(post.position))
