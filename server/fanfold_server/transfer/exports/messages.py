"""Each function adds one stored row to a field of `Records`, and returns the new message."""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from fanfold.v1.feed_pb2 import Write
from fanfold_server.events.versions import ABOUT_AN_ACCOUNT
from fanfold_server.infra.positions import SEQUENCE_BITS, milliseconds_of
from fanfold_server.media.messages import attachment_message
from fanfold_server.media.model import Attachment
from fanfold_server.posts.deferred import Kind, from_json
from fanfold_server.posts.model import Post
from fanfold_server.transfer.records import portable


def user(field: Any, user_id: str, _: str, private: bool, deleted: bool) -> Any:
    return field.add(user_id=user_id, private=private, deleted=deleted)


def follow(
    field: Any,
    user_id: str,
    target_id: str,
    create_time: datetime,
    affinity: float,
    close_friend: bool,
    earned: float,
) -> Any:
    return field.add(
        user_id=user_id,
        target_id=target_id,
        create_time=create_time,
        affinity=affinity or None,
        close_friend=close_friend or None,
        earned_affinity=earned,
    )


def request(field: Any, user_id: str, target_id: str, create_time: datetime) -> Any:
    return field.add(user_id=user_id, target_id=target_id, create_time=create_time, requested=True)


def hide(field: Any, user_id: str, target_id: str, create_time: datetime) -> Any:
    return field.add(user_id=user_id, target_id=target_id, create_time=create_time)


def post(field: Any, author_id: str, post_id: str, stored: Post) -> Any:
    text, payload, attachments, *_ = stored.content
    has_failed = attachments and all(it.failure for it in attachments) and not (text or payload)
    message = field.add(
        post_id=post_id,
        author_id=author_id,
        reply_to_post_id=stored.reply_to.post_id if stored.reply_to else "",
        repost_of_post_id=stored.repost_of.post_id if stored.repost_of else "",
        deleted=stored.deleted or bool(has_failed),
        sequence=stored.position % (1 << SEQUENCE_BITS),
        author_only=stored.is_author_only,
    )
    message.create_time.FromMilliseconds(milliseconds_of(stored.position))
    if message.deleted:
        message.restorable, message.was_repost = stored.is_restorable, stored.is_repost
        return message
    if stored.edit_time:
        message.edit_time.FromDatetime(stored.edit_time)
    message.text, message.payload = text, payload
    served = [portable(it) for it in attachments if it.url]
    # A blank post would be imported as a repost. So keep its unfinished uploads, which makes an
    # import refuse it and say why.
    kept = served if served or text or payload else map(portable, attachments)
    message.attachments.extend(map(attachment_message, kept))
    return message


def reaction(field: Any, user_id: str, post_id: str, create_time: datetime, kind: str) -> Any:
    return field.add(user_id=user_id, post_id=post_id, create_time=create_time, kind=kind)


def features(field: Any, user_id: str, post_id: str, stored: str) -> Any:
    return field.add(user_id=user_id, post_id=post_id, features=json.loads(stored))


def seen_post(
    field: Any,
    user_id: str,
    post_id: str,
    repost_id: str | None,
    seen_time: datetime,
    dwell_ms: int,
    ranking_features: bytes,
) -> Any:
    message = field.add(
        user_id=user_id, post_id=post_id, repost_post_id=repost_id, seen_time=seen_time
    )
    message.dwell.FromMilliseconds(dwell_ms)
    message.features.ParseFromString(ranking_features)
    return message


def version(
    field: Any,
    user_id: str,
    subject_id: str,
    kind: str,
    state: str,
    steps: Sequence[tuple[int, str, float | None]],
) -> Any:
    message = _thing(field, user_id, subject_id, kind)
    message.state = state
    for number, action, value in sorted(steps, key=lambda step: step[:2]):
        message.steps.add(version=number, action=action, value=value)
    return message


def live_write(field: Any, user_id: str, subject_id: str, kind: str, write_time: datetime) -> Any:
    message = _thing(field, user_id, subject_id, kind)
    message.write_time.FromDatetime(write_time)
    return message


def _thing(field: Any, user_id: str, subject_id: str, kind: str) -> Any:
    subject = {"target_id" if kind in ABOUT_AN_ACCOUNT else "post_id": subject_id}
    return field.add(user_id=user_id, kind=kind, **subject)


def deferred_write(
    field: Any,
    user_id: str,
    post_id: str,
    awaited: str,
    kind: str,
    source_version: int,
    arguments: str,
    defer_ms: int,
) -> Any:
    name, fields = _request(Kind(kind), user_id, json.loads(arguments))
    request: Any = {name: fields | {"post_id": post_id, "source_version": source_version}}
    message = field.add(write=Write(**request), awaited_post_id=awaited)
    message.defer_time.FromMilliseconds(defer_ms)
    return message


def _request(kind: Kind, user_id: str, arguments: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """A field of `Write`, and that request's own fields."""
    content = from_json(arguments)
    if "attachments" in content:
        content["attachments"] = [_as_sent(it) for it in content["attachments"]]
    match kind:
        case Kind.CREATE:
            content["reply_to_post_id"], content["repost_of_post_id"] = arguments["links"]
            if arguments["microseconds"] is not None:
                seconds, microseconds = divmod(arguments["microseconds"], 10**6)
                content["create_time"] = {"seconds": seconds, "nanos": microseconds * 1000}
            return "create_post", content | {"author_id": user_id}
        case Kind.EDIT:
            return "edit_post", content | {
                "author_id": user_id,
                "update_mask": {"paths": list(content)},
            }
        case Kind.REACT if arguments["kind"]:
            return "react", {"user_id": user_id, "kind": arguments["kind"]}
        case Kind.REACT:
            return "unreact", {"user_id": user_id}
        case Kind.UNDO_REPOST:
            return "undo_repost", {"user_id": user_id}
        case Kind.FEATURES:
            return "set_features", {"features": arguments["features"]}


def _as_sent(attachment: Attachment) -> Any:
    if attachment.upload_id:
        return {"upload_id": attachment.upload_id, "alt_text": attachment.alt_text}
    return attachment_message(attachment)


def post_in_doubt(field: Any, _: str, post_id: str) -> Any:
    return field.add(post_id=post_id, in_doubt=True)
