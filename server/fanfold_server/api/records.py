"""Checks the records of an import, each by itself."""

from collections.abc import Callable, Sequence
from typing import Any

from fanfold.v1 import admin_pb2 as pb
from fanfold_server.api import content, stored_records, validate
from fanfold_server.api.validate import required_id
from fanfold_server.infra.errors import CallError, InvalidArgument
from fanfold_server.infra.limits import MAX_IMPORT_BATCH
from fanfold_server.infra.positions import SEQUENCE_BITS
from fanfold_server.infra.settings import Settings
from fanfold_server.posts.model import Content, Draft
from fanfold_server.transfer.records import (
    FollowRecord,
    HideRecord,
    PostRecord,
    ReactionRecord,
    Tally,
    UserRecord,
)

# Each user may cause an account change, and only so many of those can be under way at once. Each
# deferred write takes a transaction of its own.
_SMALLER_BATCHES = {"users": 5_000, "deferred_writes": 500}


def filled_field(records: pb.Records) -> tuple[str, Sequence[Any]]:
    filled = records.ListFields()
    if len(filled) > 1:
        raise InvalidArgument("records", "must hold one kind of record")
    kind, messages = (filled[0][0].name, filled[0][1]) if filled else ("users", [])
    most = _SMALLER_BATCHES.get(kind, MAX_IMPORT_BATCH)
    validate.at_most(f"records.{kind}", len(messages), most)
    return kind, messages


def checked(kind: str, messages: Sequence[Any], settings: Settings) -> tuple[dict[int, Any], Tally]:
    """Returns the valid records by their index, and a tally with the refusals of the rest."""
    readers: dict[str, Callable[[Any], object]] = {
        "users": _user,
        "follows": _follow,
        "blocks": _hide,
        "mutes": _hide,
        "posts": _post,
        "reactions": lambda message: _reaction(message, settings),
        "features": stored_records.features,
        "seen_posts": stored_records.seen_post,
        "versions": stored_records.version,
        "deferred_writes": stored_records.deferred_write,
    }
    read, records, tally = readers[kind], {}, Tally()
    for at, message in enumerate(messages):
        try:
            records[at] = read(message)
        except CallError as error:
            tally.refuse(at, error)
    return records, tally


def _user(user: pb.ImportedUser) -> UserRecord:
    private = user.private if user.HasField("private") else None
    return UserRecord(
        required_id("user_id", user.user_id), user.in_doubt or private, user.deleted, user.in_doubt
    )


def _follow(follow: pb.ImportedFollow) -> FollowRecord:
    has = follow.HasField
    if (earned := follow.earned_affinity) and validate.affinity("earned_affinity", earned) < 0:
        raise InvalidArgument("earned_affinity", "must not be negative")
    return FollowRecord(
        *_pair(follow),
        _create_time(follow),
        validate.affinity("affinity", follow.affinity) if has("affinity") else None,
        follow.close_friend if has("close_friend") else None,
        earned,
        follow.requested,
    )


def _hide(hide: pb.ImportedHide) -> HideRecord:
    return HideRecord(*_pair(hide), _create_time(hide))


def _post(post: pb.ImportedPost) -> PostRecord:
    required_id("post_id", post.post_id)
    if post.in_doubt:
        has_effect = post.deleted or post.author_only
        named = content.bare_draft(post) if has_effect else Draft("", post.post_id, Content())
        return PostRecord(named, None, post.deleted, None, False, False, True, post.author_only)
    if not post.HasField("create_time"):
        raise InvalidArgument("create_time", "is required")
    draft = content.bare_draft(post) if post.deleted else content.draft(post)
    if draft.content.upload_ids:
        raise InvalidArgument("attachments", "must give URLs, and no upload_id")
    if not 0 <= post.sequence < 1 << SEQUENCE_BITS:
        raise InvalidArgument("sequence", f"must be from 0 to {(1 << SEQUENCE_BITS) - 1:,}")
    edited = validate.past("edit_time", post.edit_time) if post.HasField("edit_time") else None
    sequence = post.sequence if post.HasField("sequence") else None
    if (post.restorable or post.was_repost) and not post.deleted:
        raise InvalidArgument("deleted", "is required with restorable or was_repost")
    if post.was_repost and (draft.reply_to_post_id or not draft.repost_of_post_id):
        raise InvalidArgument("was_repost", "needs repost_of_post_id, and no reply_to_post_id")
    is_repost = post.was_repost if post.deleted else draft.content.is_blank
    record = PostRecord(draft, edited, post.deleted, sequence, post.restorable, is_repost)
    return record._replace(author_only=True) if post.author_only else record


def _reaction(reaction: pb.ImportedReaction, settings: Settings) -> ReactionRecord:
    # An app's enum is often in capitals.
    alike = [it for it in settings.reaction_kinds if it.casefold() == reaction.kind.casefold()]
    return ReactionRecord(
        required_id("user_id", reaction.user_id),
        required_id("post_id", reaction.post_id),
        validate.reaction_kind(alike[0] if len(alike) == 1 else reaction.kind, settings),
        _create_time(reaction),
    )


def _pair(message: pb.ImportedFollow | pb.ImportedHide) -> tuple[str, str]:
    user_id = required_id("user_id", message.user_id)
    if (target_id := required_id("target_id", message.target_id)) == user_id:
        raise CallError("SAME_USER", "target_id must not be the same as user_id")
    return user_id, target_id


def _create_time(message: pb.ImportedFollow | pb.ImportedHide | pb.ImportedReaction) -> int | None:
    has_one = message.HasField("create_time")
    return validate.past("create_time", message.create_time) if has_one else None
