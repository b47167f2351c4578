"""Checks the imported records of moderations and hidden replies."""

from fanfold.v1 import admin_pb2 as pb
from fanfold_server.api import moderation_fields, validate
from fanfold_server.moderation.model import Decision, Kind, State


def moderation(message: pb.ImportedModeration) -> Decision:
    return _as_exported(moderation_fields.decision(message), message)


def reply_hide(message: pb.ImportedReplyHide) -> Decision:
    state = State.VISIBLE if message.HasField("hidden") and not message.hidden else State.HIDDEN
    post_id = validate.required_id("post_id", message.post_id)
    return _as_exported(Decision(Kind.REPLY, post_id, state), message)


def _as_exported(
    decision: Decision, message: pb.ImportedModeration | pb.ImportedReplyHide
) -> Decision:
    is_dated = message.HasField("update_time")
    return decision._replace(
        version=validate.version_of(message),
        is_imported=not message.from_live_write,
        microseconds=validate.past("update_time", message.update_time) if is_dated else None,
    )
