"""What ranking knows of one reader, in one value.

    | reader: 4 | the next two's lengths: 4 each | affinities | seen positions | app's features |

The affinities and positions are laid out as rank.pyx describes. The features are a serialised
RankRequest.
"""

import struct
import time
from typing import NamedTuple

from google.protobuf.message import DecodeError

from fanfold.v1.ranker_pb2 import RankingFeatures, RankRequest
from fanfold_hotpath.posts import CachedPost
from fanfold_hotpath.rank import Scorer
from fanfold_server.feeds.ranking.features import ReaderFeatures
from fanfold_server.infra.positions import milliseconds_of
from fanfold_server.infra.settings import Settings
from fanfold_server.posts.encoding import ENGAGEMENT

_HEADER = struct.Struct(">III")
_AFFINITY = struct.Struct(">IfI")
_HOUR_MS = 3_600_000
_NO_ENGAGEMENT = bytes(ENGAGEMENT.size)


class Weights(NamedTuple):
    half_life_ms: float
    engagement: float
    reaction_worth: float
    reply_worth: float
    repost_worth: float
    late_share: float
    affinity: float
    close_friend_boost: float
    seen_penalty: float

    @classmethod
    def of(cls, settings: Settings) -> "Weights":
        return cls(
            settings.rank_half_life_hours * _HOUR_MS,
            settings.rank_engagement_weight,
            settings.rank_reaction_worth,
            settings.rank_reply_worth,
            settings.rank_repost_worth,
            settings.rank_late_share,
            settings.rank_affinity_weight,
            settings.rank_close_friend_boost,
            settings.rank_seen_penalty,
        )


def encode(stored: ReaderFeatures) -> bytes:
    affinities = b"".join([_AFFINITY.pack(*row) for row in stored.affinities])
    features = RankRequest(user_features=stored.features).SerializeToString()
    header = _HEADER.pack(stored.reader, len(affinities), len(stored.seen))
    return b"".join([header, affinities, stored.seen, features])


class Signals:
    """A reader's decoded signals. Posts' ages are measured from the moment when this is made."""

    def __init__(self, value: bytes, weights: Weights) -> None:
        """Raises ValueError for malformed bytes."""
        try:
            self._reader, affinity_bytes, seen_bytes = _HEADER.unpack_from(value)
            seen_at = _HEADER.size + affinity_bytes
            features_at = seen_at + seen_bytes
            self.app_features = value[features_at:]
            if self.app_features:
                RankRequest.FromString(self.app_features)
        except (struct.error, DecodeError) as error:
            raise ValueError("the signals are corrupt") from error
        if features_at > len(value):
            raise ValueError("the signals are truncated")
        self._now_ms = time.time() * 1000
        self.scorer = Scorer(
            value[_HEADER.size : seen_at], value[seen_at:features_at], self._now_ms, weights
        )

    def features(self, position: int, post: CachedPost, subject: CachedPost) -> RankingFeatures:
        """`subject` is the post itself or, for a repost, its original."""
        counts = ENGAGEMENT.unpack(subject.engagement or _NO_ENGAGEMENT)
        affinity, close_friend = self.scorer.affinity_for(post.author)
        return RankingFeatures(
            age_hours=max(0, self._now_ms - milliseconds_of(position)) / _HOUR_MS,
            reactions=counts[0],
            replies=counts[1],
            reposts=counts[2],
            early_reactions=counts[3],
            early_replies=counts[4],
            early_reposts=counts[5],
            affinity=affinity,
            close_friend=close_friend,
            seen=self.scorer.has_seen(post.subject),
            is_repost=post.is_repost,
            is_quote=bool(post.original) and not post.is_repost,
            is_reply=post.is_reply,
            is_own=post.author == self._reader,
            is_pulled=post.is_pulled,
        )
