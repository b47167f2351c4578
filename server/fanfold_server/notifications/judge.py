"""Asks the page builder which of the posts behind notifications their recipients may see."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass

from fanfold_hotpath.hydrate import Item
from fanfold_hotpath.notifications import ShownRead
from fanfold_server.feeds.pipeline import Pipeline
from fanfold_server.graph.viewers import Viewers
from fanfold_server.infra.errors import Unavailable
from fanfold_server.posts.cache import Posts

# By user ID, the items that they may see, by position.
Shown = dict[str, dict[int, Item]]


@dataclass(frozen=True)
class Judge:
    pipeline: Pipeline
    posts: Posts
    viewers: Viewers

    async def shown(self, asked: Mapping[str, Collection[int]], mentions: Collection[int]) -> Shown:
        """`asked` has each user's positions, and `mentions` those that may be there for a mention.

        The caches can lack a mention that has just been made, or the user whom it named first. A
        push would then be lost, or a token would mark what its page left out. So one that seems
        hidden is judged again.
        """
        shown = await self._read(asked)
        doubted = {
            user_id: hidden
            for user_id, positions in asked.items()
            if (hidden := [it for it in positions if it in mentions and it not in shown[user_id]])
        }
        if doubted:
            await self.posts.read_again(list(set[int]().union(*doubted.values())))
            with suppress(Unavailable):
                await self.viewers.discard_unknown(list(doubted))
            for user_id, items in (await self._read(doubted)).items():
                shown[user_id] |= items
        return shown

    async def _read(self, asked: Mapping[str, Collection[int]]) -> Shown:
        reads = {user_id: ShownRead(user_id, it) for user_id, it in asked.items() if it}
        if reads:
            await self.pipeline.read_all(list(reads.values()))
        return {user_id: reads[user_id].reply if it else {} for user_id, it in asked.items()}
