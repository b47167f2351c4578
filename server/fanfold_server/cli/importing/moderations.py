"""Keeps hidden what a bad row of moderations or hidden replies clearly hides."""

from google.protobuf.message import Message

from fanfold.v1.admin_pb2 import ImportedModeration, ImportedReplyHide, Records
from fanfold.v1.feed_pb2 import MODERATION_STATE_AUTHOR_ONLY, MODERATION_STATE_HIDDEN

_HIDING = MODERATION_STATE_AUTHOR_ONLY, MODERATION_STATE_HIDDEN


def hide_anyway(precautions: Records, record: Message) -> None:
    """Adds the record without its reason and its dates, if it is one that hides something."""
    if isinstance(record, ImportedModeration) and record.state in _HIDING:
        # Beside a post, the user may be its author or its moderator.
        if record.post_id:
            precautions.moderations.add(post_id=record.post_id, state=record.state)
        elif record.user_id:
            precautions.moderations.add(user_id=record.user_id, state=record.state)
    elif isinstance(record, ImportedReplyHide) and record.hidden:
        precautions.reply_hides.add(post_id=record.post_id)
