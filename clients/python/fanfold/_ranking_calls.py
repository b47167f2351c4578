"""The calls that ranking learns from."""

from collections.abc import Iterable, Mapping
from datetime import timedelta

from fanfold._calls import Call, or_new
from fanfold.v1 import admin_pb2 as admin
from fanfold.v1 import feed_pb2 as feed


def record_impressions(
    user_id: str, impressions: Mapping[str, float] | Iterable[str], *, timeout: float | None = None
) -> Call[feed.RecordImpressionsResponse]:
    """Notes up to 500 posts as seen: their IDs, or the seconds of dwell by ID."""
    seen = [impressions] if isinstance(impressions, str) else impressions
    request = feed.RecordImpressionsRequest(user_id=user_id)
    for post_id, seconds in (seen if isinstance(seen, Mapping) else dict.fromkeys(seen, 0)).items():
        request.impressions.add(post_id=post_id).dwell.FromTimedelta(timedelta(seconds=seconds))
    return Call(request, feed.RecordImpressionsResponse, timeout)


def set_features(
    features: Mapping[str, float],
    *,
    user_id: str = "",
    post_id: str = "",
    request_id: str = "",
    source_version: int | None = None,
    timeout: float | None = None,
) -> Call[feed.SetFeaturesResponse]:
    """Replaces what the ranker is told about a reader or about a post: name one of the two."""
    if user_id and post_id:
        raise ValueError("name a user_id or a post_id, not both")
    request = feed.SetFeaturesRequest(
        features=features, request_id=or_new(request_id), source_version=source_version
    )
    if user_id:
        request.user_id = user_id
    elif post_id:
        request.post_id = post_id
    return Call(request, feed.SetFeaturesResponse, timeout)


def export_impressions(
    *, page_size: int = 0, page_token: str = "", timeout: float | None = None
) -> Call[admin.ExportImpressionsResponse]:
    """Reads every reader's impressions, with their features and what the reader did."""
    request = admin.ExportImpressionsRequest(page_size=page_size, page_token=page_token)
    return Call(request, admin.ExportImpressionsResponse, timeout)
