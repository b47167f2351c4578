"""Turns the posts that a reader says they have seen into impressions, for training a ranker."""

from collections.abc import Mapping
from dataclasses import dataclass

from fanfold_server.feeds.ranking.cache import ReaderSignals
from fanfold_server.feeds.ranking.impressions import Impression
from fanfold_server.infra.errors import PostUnavailable
from fanfold_server.infra.postgres.database import Database
from fanfold_server.posts import store as stored_posts
from fanfold_server.posts.cache import Posts


@dataclass(frozen=True)
class Sights:
    database: Database
    posts: Posts
    signals: ReaderSignals

    async def impressions(
        self, user_id: str, dwells_ms: Mapping[str, int]
    ) -> dict[int, Impression]:
        """By position, with the features that the ranker would be given now.

        `dwells_ms` is by post ID. A repost counts for its original, and a deleted post for nothing.
        """
        async with self.database.connection() as connection:
            positions = await stored_posts.positions_of(connection, dwells_ms)
        cached = await self.posts.hydrate(list(positions.values()))
        reposted = [post.subject for post in cached if post and post.is_repost]
        originals = dict(zip(reposted, await self.posts.hydrate(reposted), strict=True))
        signals = await self.signals.read(user_id)

        seen: dict[int, Impression] = {}
        for (post_id, position), post in zip(positions.items(), cached, strict=True):
            shown = originals[post.subject] if post and post.is_repost else post
            if post is None or shown is None:
                raise PostUnavailable()
            if shown.author:
                features = signals.features(position, post, shown).SerializeToString()
                new = Impression(dwells_ms[post_id], features, position if post.is_repost else None)
                other = seen.get(post.subject, new)
                longest = max(new, other, key=lambda it: it.dwell_ms)
                seen[post.subject] = longest._replace(repost=new.repost or other.repost)
        return seen
