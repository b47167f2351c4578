"""Explains each entry's place in a ranked order. This is stored with the order, for later pages."""

import struct
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from fanfold.v1 import feed_pb2 as pb
from fanfold.v1.ranker_pb2 import Prediction
from fanfold_hotpath.hydrate import Item
from fanfold_hotpath.rank import Scorer
from fanfold_server.infra.framing import frame
from fanfold_server.timelines.segments import ENTRY, FLOOR

# The stage, whether it was put off by the author limit, the score, its five parts, and the ranker's
# three chances.
_RECORD = struct.Struct(">B?6d3f")
record_bytes = _RECORD.size
_PARTS = ("score", "recency", "engagement", "affinity", "close_friend", "seen")


class Predicted(NamedTuple):
    prediction: Prediction
    score: float


def encode(
    order: bytes,
    scorer: Scorer,
    candidates: Sequence[Item],
    shortlist: Sequence[Item],
    predicted: Mapping[int, Predicted],
) -> bytes:
    details = {it.position: (it.post.subject, it.shown.engagement) for it in candidates}
    shortlisted = {it.post.subject for it in shortlist}
    records, subjects, lowest = [], set(), None
    for position, author, _ in ENTRY.iter_unpack(order):
        subject, counts = details[position]
        points = scorer.points(position, author, subject, counts)
        stage = pb.RANKING_STAGE_SHORTLIST if subject in shortlisted else pb.RANKING_STAGE_CANDIDATE
        score, chances = sum(points), (0.0, 0.0, 0.0)
        if position in predicted:
            stage, (prediction, score) = pb.RANKING_STAGE_RANKER, predicted[position]
            chances = prediction.like, prediction.reply, prediction.dwell
        put_off = lowest is not None and lowest < (stage, score)
        # A post's other copies just follow its best one, so their scores must not move `lowest`.
        if not put_off and subject not in subjects:
            lowest = stage, score
        subjects.add(subject)
        records.append(_RECORD.pack(stage, put_off, score, *points, *chances))
    return b"".join(records)


def field(order: bytes, explanations: bytes, item: Item, reader: int) -> bytes:
    """An item's `explanation`."""
    source = pb.ITEM_SOURCE_PULLED if item.post.is_pulled else pb.ITEM_SOURCE_PUSHED
    message = pb.Explanation(
        source=pb.ITEM_SOURCE_OWN if item.post.author == reader else source,
        stage=pb.RANKING_STAGE_CHRONOLOGICAL,
    )
    if (index := _index_in(order, item.position)) is not None:
        message.stage, message.put_off, *parts, like, reply, dwell = _RECORD.unpack_from(
            explanations, index * _RECORD.size
        )
        for name, points in zip(_PARTS, parts, strict=True):
            setattr(message, name, points)
        if message.stage == pb.RANKING_STAGE_RANKER:
            message.prediction.CopyFrom(Prediction(like=like, reply=reply, dwell=dwell))
    return frame(message.SerializeToString(), pb.FeedItem.EXPLANATION_FIELD_NUMBER)


def _index_in(order: bytes, position: int) -> int | None:
    at, wanted = -1, FLOOR.pack(position)
    while (at := order.find(wanted, at + 1)) >= 0:
        if at % ENTRY.size == 0:
            return at // ENTRY.size
    return None
