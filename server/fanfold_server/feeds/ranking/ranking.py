"""Ranking's settings as the page builder takes them, and its second stage: the app's own ranker."""

import math
from collections.abc import Sequence

from fanfold.v1.feed_pb2 import Post
from fanfold.v1.ranker_pb2 import Prediction, RankRequest
from fanfold_hotpath.hydrate import Item
from fanfold_server.feeds.ranking.explanations import Predicted
from fanfold_server.feeds.ranking.ranker_client import Ranker
from fanfold_server.feeds.ranking.signals import Signals
from fanfold_server.infra.positions import SEQUENCE_BITS
from fanfold_server.infra.settings import Settings

_LEAST_CHANCE = 1e-9
# When a few authors flood a feed, how much further back to look for other authors' posts.
_FLOOD_REACH_HALF_LIVES = 4


class Ranking:
    def __init__(self, ranker: Ranker | None, settings: Settings) -> None:
        self._ranker = ranker
        self._settings = settings
        self.candidates = settings.rank_candidates
        self.shortlist = settings.rank_shortlist
        self.ranker_candidates = settings.ranker_candidates if ranker else 0
        self.needs_ranker = settings.ranker_fallback == "chronological"
        reach_ms = _FLOOD_REACH_HALF_LIVES * settings.rank_half_life_hours * 3_600_000
        self.flood_reach = int(reach_ms) << SEQUENCE_BITS

    @property
    def ranker_is_down(self) -> bool:
        return self._ranker is not None and not self._ranker.is_available

    def author_limit(self, page_size: int) -> int:
        return max(1, math.ceil(round(page_size * self._settings.rank_author_share, 6)))

    async def predict(
        self, user_id: str, signals: Signals, items: Sequence[Item]
    ) -> dict[int, Predicted] | None:
        """By position. None if the ranker failed."""
        assert self._ranker
        request = RankRequest.FromString(signals.app_features)
        request.user_id = user_id
        for item in items:
            post = Post.FromString(item.shown.post)
            features = signals.features(item.position, item.post, item.shown)
            request.candidates.add(
                post_id=post.post_id, author_id=post.author_id, features=features
            ).MergeFromString(item.shown.features)
        if (predictions := await self._ranker.predict(request)) is None:
            return None
        return {
            item.position: Predicted(prediction, self._score(prediction, signals, item))
            for item, prediction in zip(items, predictions, strict=True)
        }

    def _score(self, prediction: Prediction, signals: Signals, item: Item) -> float:
        """Demotes seen posts itself, since a model is trained only on first impressions."""
        settings = self._settings
        worth = (
            settings.ranker_like_weight * prediction.like
            + settings.ranker_reply_weight * prediction.reply
            + settings.ranker_dwell_weight * prediction.dwell
        )
        penalty = settings.rank_seen_penalty * signals.scorer.has_seen(item.post.subject)
        return math.log2(max(worth, _LEAST_CHANCE)) - penalty
