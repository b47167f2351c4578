"""The writes that only ranking reads: impressions, and the app's own features."""

from collections.abc import Mapping

from fanfold_server.events.transaction import Writes
from fanfold_server.feeds.ranking import features as stored_features
from fanfold_server.feeds.ranking import impressions
from fanfold_server.feeds.ranking.impressions import Sight
from fanfold_server.infra.errors import PostNotFound, PostUnavailable
from fanfold_server.infra.queues import Queue
from fanfold_server.jobs.model import JobKind
from fanfold_server.posts import store as posts


class SignalWrites(Writes):
    async def record_impressions(self, user_id: str, dwells_ms: Mapping[str, int]) -> None:
        """`dwells_ms` is by post ID."""
        sights = await self._sights(user_id, dwells_ms)
        async with self._change(user_id, request_id="") as change:
            if sights:
                cap = self.settings.impression_cap
                await impressions.record(change.connection, change.user.number, sights, cap)
                await change.add_job(Queue.REACTION, JobKind.SIGNALS, user_id=user_id)
        if sights:
            await self._show(self.caches.signals.forget(user_id))

    async def set_user_features(
        self, user_id: str, features: Mapping[str, float], request_id: str
    ) -> None:
        async with self._change(user_id, request_id, "features", features) as change:
            if change.is_new:
                await stored_features.set_user_features(
                    change.connection, change.user.number, features
                )
                await change.add_job(Queue.REACTION, JobKind.SIGNALS, user_id=user_id)
        await self._show(self.caches.signals.forget(user_id))

    async def set_post_features(
        self, post_id: str, features: Mapping[str, float], request_id: str
    ) -> None:
        async with self.database.connection() as connection:
            subject = await posts.subject(connection, post_id, reader=0)
            post = subject and await posts.at_position(connection, subject.link.position)
        if not post or post.deleted:
            raise PostNotFound
        async with self._change(
            post.author_id, request_id, "features", post_id, features
        ) as change:
            if change.is_new:
                if not await stored_features.set_post_features(
                    change.connection, post.position, features
                ):
                    raise PostNotFound
                await change.add_job(Queue.REACTION, JobKind.EDIT, position=post.position)
        await self._show(self.caches.posts.show_edit(post.position))

    async def _sights(self, user_id: str, dwells_ms: Mapping[str, int]) -> dict[int, Sight]:
        """With the features as the ranker would be given them now, for training."""
        async with self.database.connection() as connection:
            positions = await impressions.positions_of(connection, dwells_ms)
        cached = await self.caches.posts.hydrate(list(positions.values()))
        reposted = [post.subject for post in cached if post and post.is_repost]
        originals = dict(zip(reposted, await self.caches.posts.hydrate(reposted), strict=True))
        signals = await self.caches.signals.read(user_id)

        sights: dict[int, Sight] = {}
        for (post_id, position), post in zip(positions.items(), cached, strict=True):
            shown = originals[post.subject] if post and post.is_repost else post
            if post is None or shown is None:
                raise PostUnavailable()
            if shown.author:
                features = signals.features(position, post, shown).SerializeToString()
                sight = Sight(dwells_ms[post_id], features, position if post.is_repost else None)
                other = sights.get(post.subject, sight)
                longest = max(sight, other, key=lambda it: it.dwell_ms)
                sights[post.subject] = longest._replace(repost=sight.repost or other.repost)
        return sights
