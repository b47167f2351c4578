"""FeedService's handlers for what ranking learns from."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from google.protobuf.duration_pb2 import Duration

from fanfold.v1 import feed_pb2 as pb
from fanfold_server.api import validate
from fanfold_server.api.validate import optional_id, required_id, version_of
from fanfold_server.feeds.ranking.writes import SignalWrites
from fanfold_server.infra.errors import InvalidArgument
from fanfold_server.reactions.old_signals import ReplayedSignals

_MAX_IMPRESSIONS = 500
_MAX_DWELL_MS = 3_600_000
_MAX_FEATURES = 128
_MAX_FEATURE_NAME_BYTES = 64


@dataclass(frozen=True)
class SignalHandlers:
    signals: SignalWrites
    replayed: ReplayedSignals

    async def record_impressions(
        self, request: pb.RecordImpressionsRequest
    ) -> pb.RecordImpressionsResponse:
        user_id = required_id("user_id", request.user_id)
        validate.at_most("impressions", len(request.impressions), _MAX_IMPRESSIONS)
        dwells_ms: dict[str, int] = {}
        for at, impression in enumerate(request.impressions):
            post_id = required_id(f"impressions[{at}].post_id", impression.post_id)
            dwell = dwell_ms(f"impressions[{at}].dwell", impression.dwell)
            dwells_ms[post_id] = max(dwell, dwells_ms.get(post_id, 0))
        await self.signals.record_impressions(user_id, dwells_ms)
        return pb.RecordImpressionsResponse()

    async def set_features(self, request: pb.SetFeaturesRequest) -> pb.SetFeaturesResponse:
        request_id = optional_id("request_id", request.request_id)
        features, version = checked(request.features), version_of(request)
        if request.HasField("post_id"):
            post_id = required_id("post_id", request.post_id)
            if version is None:
                await self.signals.set_post_features(post_id, features, request_id)
            else:
                await self.replayed.set_post_features(post_id, features, version)
        else:
            user_id = required_id("user_id", request.user_id)
            if version is None:
                await self.signals.set_user_features(user_id, features, request_id)
            else:
                await self.replayed.set_user_features(user_id, features, version)
        return pb.SetFeaturesResponse()


def dwell_ms(field: str, dwell: Duration) -> int:
    if dwell.seconds < 0 or dwell.nanos < 0:
        raise InvalidArgument(field, "must not be negative")
    return min(dwell.seconds * 1000 + dwell.nanos // 1_000_000, _MAX_DWELL_MS)


def checked(features: Mapping[str, float]) -> dict[str, float]:
    """Sorted, so that a retry has the same fingerprint."""
    validate.at_most("features", len(features), _MAX_FEATURES)
    for name, value in features.items():
        if not 0 < len(name.encode()) <= _MAX_FEATURE_NAME_BYTES or "\0" in name:
            problem = f"must have names of 1 to {_MAX_FEATURE_NAME_BYTES} bytes, with no NUL"
            raise InvalidArgument("features", problem)
        if not math.isfinite(value):
            raise InvalidArgument("features", "must be finite numbers")
    return dict(sorted(features.items()))
