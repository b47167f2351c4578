"""Checks the records of an import, each by itself."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from fanfold.v1 import admin_pb2 as pb
from fanfold.v1.feed_pb2 import AUDIENCE_PUBLIC, AUDIENCE_UNSPECIFIED
from fanfold_server.api import (
    content,
    feed_fields,
    feed_records,
    moderation_records,
    stored_records,
    validate,
)
from fanfold_server.api.feed_records import create_time
from fanfold_server.api.validate import required_id
from fanfold_server.infra.errors import CallError, InvalidArgument
from fanfold_server.infra.feed_ids import is_topic
from fanfold_server.infra.limits import MAX_IMPORT_BATCH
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

_SMALLER_BATCHES = {
    # Each may cause an account change, and only so many of those can be under way at once.
    **dict.fromkeys(["users", "feeds", "moderations"], 5_000),
    # Each locks a post, and rewrites it in the cache.
    "reply_hides": 5_000,
    # Each takes a transaction of its own.
    "deferred_writes": 500,
}


def filled_field(records: pb.Records) -> tuple[str, Sequence[Any]]:
    filled = records.ListFields()
    if len(filled) > 1:
        raise InvalidArgument("records", "must hold one kind of record")
    kind, messages = (filled[0][0].name, filled[0][1]) if filled else ("users", [])
    most = _SMALLER_BATCHES.get(kind, MAX_IMPORT_BATCH)
    validate.at_most(f"records.{kind}", len(messages), most)
    return kind, messages


def checked(kind: str, messages: Sequence[Any], settings: Settings) -> tuple[dict[int, Any], Tally]:
    """Returns the valid records by their index, and a tally with the refusals of the rest.

    A refused post or user that may not be public is among both: see their `is_refused`.
    """
    readers: dict[str, Callable[[Any], object]] = {
        "users": _user,
        "follows": _follow,
        "feeds": feed_records.feed,
        "blocks": _block,
        "mutes": _hide,
        "muted_keywords": feed_records.keyword,
        "moderations": moderation_records.moderation,
        "reply_hides": moderation_records.reply_hide,
        "posts": _post,
        "feed_items": feed_records.item,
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
            with suppress(CallError):
                if kind == "posts" and _may_not_be_public(message):
                    records[at] = _refused_post(message)
                elif kind == "users" and (message.private or message.in_doubt):
                    records[at] = _bare_user(message)._replace(is_refused=True)
    return records, tally


def _user(user: pb.ImportedUser) -> UserRecord:
    if user.deleted or not user.HasField("payload"):
        return _bare_user(user)
    return _bare_user(user)._replace(payload=feed_fields.payload(user.payload))


def _bare_user(user: pb.ImportedUser) -> UserRecord:
    private = user.private if user.HasField("private") else None
    return UserRecord(
        required_id("user_id", user.user_id), user.in_doubt or private, user.deleted, user.in_doubt
    )


def _follow(follow: pb.ImportedFollow) -> FollowRecord:
    has = follow.HasField
    if (earned := follow.earned_affinity) and validate.affinity("earned_affinity", earned) < 0:
        raise InvalidArgument("earned_affinity", "must not be negative")
    hide_reposts = validate.hide_reposts(follow)
    return FollowRecord(
        *_pair(follow),
        create_time(follow),
        validate.affinity("affinity", follow.affinity) if has("affinity") else None,
        follow.close_friend if has("close_friend") else None,
        earned,
        follow.requested,
        hide_reposts,
    )


def _hide(hide: pb.ImportedHide) -> HideRecord:
    return HideRecord(*_pair(hide), create_time(hide), validate.expire_time(hide))


def _block(block: pb.ImportedHide) -> HideRecord:
    if block.feed_id or block.HasField("expire_time"):
        field = "feed_id" if block.feed_id else "expire_time"
        raise InvalidArgument(field, "is for a mute, and not for a block")
    return _hide(block)


def _has_narrow_audience(post: pb.ImportedPost) -> bool:
    return post.audience not in (AUDIENCE_UNSPECIFIED, AUDIENCE_PUBLIC)


def _may_not_be_public(post: pb.ImportedPost) -> bool:
    return post.author_only or _has_narrow_audience(post) or not all(map(is_topic, post.feed_ids))


def _refused_post(post: pb.ImportedPost) -> PostRecord:
    return PostRecord.refused(Draft("", required_id("post_id", post.post_id), Content()))


def _post(post: pb.ImportedPost) -> PostRecord:
    required_id("post_id", post.post_id)
    if post.in_doubt:
        has_effect = (
            post.deleted or post.author_only or (post.author_id and _has_narrow_audience(post))
        )
        named = content.bare_draft(post) if has_effect else Draft("", post.post_id, Content())
        return PostRecord(named, None, post.deleted, None, False, False, True, post.author_only)
    if not post.HasField("create_time"):
        raise InvalidArgument("create_time", "is required")
    draft = content.bare_draft(post) if post.deleted else content.draft(post)
    if draft.content.upload_ids:
        raise InvalidArgument("attachments", "must give URLs, and no upload_id")
    edited = validate.past("edit_time", post.edit_time) if post.HasField("edit_time") else None
    sequence = feed_records.sequence(post)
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
        create_time(reaction),
    )


def _pair(message: pb.ImportedFollow | pb.ImportedHide) -> tuple[str, str]:
    user_id = required_id("user_id", message.user_id)
    if message.feed_id:
        return user_id, validate.followed_feed(message)
    if (target_id := required_id("target_id", message.target_id)) == user_id:
        raise CallError("SAME_USER", "target_id must not be the same as user_id")
    return user_id, target_id
