"""Each function adds one stored row to a field of `Records`, and returns the new message."""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from fanfold.v1.feed_pb2 import Write
from fanfold_server.events.versions import ABOUT_AN_ACCOUNT, Thing
from fanfold_server.infra.feed_ids import feed_of, is_topic
from fanfold_server.infra.positions import SEQUENCE_BITS, milliseconds_of
from fanfold_server.media.messages import attachment_message
from fanfold_server.media.model import Attachment
from fanfold_server.moderation.model import State
from fanfold_server.posts.deferred import Kind, from_json
from fanfold_server.posts.model import Audience, Post
from fanfold_server.transfer.records import portable


def user(field: Any, user_id: str, _: str, private: bool, deleted: bool, payload: bytes) -> Any:
    kept = None if deleted else payload
    return field.add(user_id=user_id, private=private, deleted=deleted, payload=kept)


def feed(
    field: Any,
    feed_id: str,
    owner_id: str,
    kind: str | None,
    private: bool,
    post_policy: str,
    payload: bytes,
    create_time: datetime,
    deleted: bool,
) -> Any:
    if is_topic(feed_id):
        return field.add(feed_id=feed_id, create_time=create_time)
    fields = {
        "feed_id": feed_id,
        "post_policy": f"POST_POLICY_{post_policy.upper()}",
        "payload": None if deleted else payload,
        "deleted": deleted,
    }
    if kind is None:
        return field.add(**fields, awaited=True)
    return field.add(
        **fields,
        owner_id=owner_id,
        kind=f"FEED_KIND_{kind.upper()}",
        visibility="FEED_VISIBILITY_PRIVATE" if private else "FEED_VISIBILITY_PUBLIC",
        create_time=create_time,
    )


def list_author(field: Any, feed_id: str, author_id: str, create_time: datetime) -> Any:
    return field.add(feed_id=feed_id, author_id=author_id, create_time=create_time)


def collected_post(field: Any, feed_id: str, post_id: str, position: int) -> Any:
    message = field.add(feed_id=feed_id, post_id=post_id, sequence=position % (1 << SEQUENCE_BITS))
    message.create_time.FromMilliseconds(milliseconds_of(position))
    return message


def keyword(
    field: Any, user_id: str, word: str, create_time: datetime, expire_time: datetime | None
) -> Any:
    return field.add(
        user_id=user_id, keyword=word, create_time=create_time, expire_time=expire_time
    )


def _account(name: str, account_id: str) -> dict[str, str]:
    """The field that names a user, or else `feed_id`."""
    return {"feed_id": feed_id} if (feed_id := feed_of(account_id)) else {name: account_id}


def follow(
    field: Any,
    user_id: str,
    target_id: str,
    create_time: datetime,
    affinity: float,
    close_friend: bool,
    earned: float,
    hide_reposts: bool,
) -> Any:
    return field.add(
        user_id=user_id,
        **_account("target_id", target_id),
        create_time=create_time,
        # Even at their defaults, since an import keeps the stored value of an absent one.
        affinity=affinity,
        close_friend=close_friend,
        earned_affinity=earned,
        hide_reposts=None if feed_of(target_id) else hide_reposts,
    )


def request(field: Any, user_id: str, target_id: str, create_time: datetime) -> Any:
    target = _account("target_id", target_id)
    return field.add(user_id=user_id, **target, create_time=create_time, requested=True)


def hide(
    field: Any, user_id: str, target_id: str, create_time: datetime, expire_time: datetime | None
) -> Any:
    target = _account("target_id", target_id)
    return field.add(user_id=user_id, **target, create_time=create_time, expire_time=expire_time)


def moderation(
    field: Any,
    subject: str,
    kind: str,
    state: int,
    reason: str,
    update_time: datetime,
    expire_ms: int | None,
    source_version: int | None,
    is_imported: bool,
) -> Any:
    return field.add(
        **{f"{kind}_id": subject},
        state=state,
        reason=reason,
        update_time=update_time,
        expire_time=_time(expire_ms, per_second=1000),
        source_version=source_version,
        from_live_write=not is_imported,
    )


def reply_hide(
    field: Any,
    post_id: str,
    _kind: str,
    state: int,
    _reason: str,
    update_time: datetime,
    _expire_ms: None,
    source_version: int | None,
    is_imported: bool,
) -> Any:
    return field.add(
        post_id=post_id,
        hidden=state != State.VISIBLE,
        update_time=update_time,
        source_version=source_version,
        from_live_write=not is_imported,
    )


def post(field: Any, author_id: str, post_id: str, stored: Post) -> Any:
    text, payload, attachments, labels, mentions = stored.content
    has_failed = attachments and all(it.failure for it in attachments) and not (text or payload)
    message = field.add(
        post_id=post_id,
        author_id=author_id,
        reply_to_post_id=stored.reply_to.post_id if stored.reply_to else "",
        repost_of_post_id=stored.repost_of.post_id if stored.repost_of else "",
        deleted=stored.deleted or bool(has_failed),
        sequence=stored.position % (1 << SEQUENCE_BITS),
        author_only=stored.is_author_only,
        # A deleted post has these too, since they still bound its replies.
        audience=None if stored.readers.audience == Audience.PUBLIC else stored.readers.audience,
        feed_ids=[group.feed_id for group in stored.readers.groups],
        expire_time=_time(stored.expire_ms or None, per_second=1000),
    )
    message.create_time.FromMilliseconds(milliseconds_of(stored.position))
    if message.deleted:
        message.restorable, message.was_repost = stored.is_restorable, stored.is_repost
        return message
    if stored.edit_time:
        message.edit_time.FromDatetime(stored.edit_time)
    message.text, message.payload = text, payload
    message.labels.extend(labels)
    message.mentioned_user_ids.extend(mentions)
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
    subject: Mapping[str, object] = {"post_id": subject_id}
    if kind in ABOUT_AN_ACCOUNT:
        subject = _account("target_id", subject_id)
    elif kind == Thing.KEYWORD:
        subject = {"keyword_digest": int(subject_id)}
    return field.add(kind=kind, **_account("user_id", user_id), **subject)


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
    message = field.add(write=Write(**request), **_awaited(awaited))
    message.defer_time.FromMilliseconds(defer_ms)
    return message


def _awaited(awaited: str) -> dict[str, str]:
    feed_id = feed_of(awaited)
    return {"awaited_feed_id": feed_id} if feed_id else {"awaited_post_id": awaited}


def _request(kind: Kind, user_id: str, arguments: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """A field of `Write`, and that request's own fields."""
    content = from_json(arguments)
    if "attachments" in content:
        content["attachments"] = [_as_sent(it) for it in content["attachments"]]
    match kind:
        case Kind.CREATE:
            content["reply_to_post_id"], content["repost_of_post_id"] = arguments["links"]
            content |= {it: arguments[it] for it in ("audience", "feed_ids") if it in arguments}
            content["expire_time"] = _time(arguments.get("expire_ms") or None, per_second=1000)
            return "create_post", content | _create_time(arguments) | {"author_id": user_id}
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
        case Kind.ITEM:
            name = "add_to_feed" if arguments["is_added"] else "remove_from_feed"
            named = {"user_id": arguments["user_id"], "feed_id": feed_of(user_id)}
            return name, named | _create_time(arguments)


def _create_time(arguments: Mapping[str, Any]) -> dict[str, Any]:
    given = _time(arguments["microseconds"], per_second=10**6)
    return {"create_time": given} if given else {}


def _time(since_1970: int | None, *, per_second: int) -> dict[str, int] | None:
    """A Timestamp's fields. None leaves it absent."""
    if since_1970 is None:
        return None
    seconds, rest = divmod(since_1970, per_second)
    return {"seconds": seconds, "nanos": rest * (10**9 // per_second)}


def _as_sent(attachment: Attachment) -> Any:
    if attachment.upload_id:
        return {"upload_id": attachment.upload_id, "alt_text": attachment.alt_text}
    return attachment_message(attachment)


def post_in_doubt(field: Any, _: str, post_id: str) -> Any:
    return field.add(post_id=post_id, in_doubt=True)
