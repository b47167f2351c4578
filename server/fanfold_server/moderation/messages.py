"""Decisions as protobuf."""

from fanfold.v1 import admin_pb2, feed_pb2
from fanfold_server.moderation.model import Decision, Kind


def moderation_message(decision: Decision, now_ms: int) -> admin_pb2.Moderation:
    decision = decision.at(now_ms)
    is_user = decision.kind is Kind.USER
    message = admin_pb2.Moderation(
        user_id=decision.subject if is_user else "",
        post_id="" if is_user else decision.subject,
        state=feed_pb2.ModerationState.ValueType(decision.state),
        reason=decision.reason,
    )
    if decision.microseconds is not None:
        message.update_time.FromMicroseconds(decision.microseconds)
    if decision.expire_ms is not None:
        message.expire_time.FromMilliseconds(decision.expire_ms)
    return message
