"""Checks the imported records of named feeds, their items, and muted keywords."""

from typing import Any

from fanfold.v1 import admin_pb2 as pb
from fanfold_server.api import feed_fields, validate
from fanfold_server.api.validate import optional_id, required_id
from fanfold_server.infra.errors import InvalidArgument
from fanfold_server.infra.feed_ids import account_of, is_topic
from fanfold_server.infra.positions import SEQUENCE_BITS
from fanfold_server.transfer.records import FeedRecord, ItemRecord, KeywordRecord


def feed(message: pb.ImportedFeed) -> FeedRecord:
    feed_id = validate.feed_id("feed_id", message.feed_id)
    record = FeedRecord(account_of(feed_id), create_time(message))
    if is_topic(feed_id):
        for field, _ in message.ListFields():
            if field.name not in ("feed_id", "create_time"):
                raise InvalidArgument(field.name, "is not for a topic, whose ID starts with #")
        return record
    record = record._replace(
        post_policy=feed_fields.post_policy(message.post_policy),
        payload=feed_fields.payload(message.payload) if message.HasField("payload") else None,
        deleted=message.deleted,
    )
    if not message.awaited:
        return record._replace(
            owner_id=required_id("owner_id", message.owner_id),
            kind=feed_fields.required_kind(message.kind),
            private=feed_fields.is_private(message.visibility),
        )
    if message.owner_id or message.kind or message.visibility:
        raise InvalidArgument("awaited", "cannot go with owner_id, kind or visibility")
    return record


def item(message: pb.ImportedFeedItem) -> ItemRecord:
    account_id = account_of(feed_fields.own_id(message.feed_id))
    named = optional_id("post_id", message.post_id), optional_id("author_id", message.author_id)
    validate.require_post_or_author(message)
    return ItemRecord(account_id, *named, create_time(message), sequence(message))


def keyword(message: pb.ImportedKeyword) -> KeywordRecord:
    named = required_id("user_id", message.user_id), validate.keyword(message.keyword)
    return KeywordRecord(*named, create_time(message), validate.expire_time(message))


def create_time(message: Any) -> int | None:
    has_one = message.HasField("create_time")
    return validate.past("create_time", message.create_time) if has_one else None


def sequence(message: pb.ImportedPost | pb.ImportedFeedItem) -> int | None:
    if not 0 <= message.sequence < 1 << SEQUENCE_BITS:
        raise InvalidArgument("sequence", f"must be from 0 to {(1 << SEQUENCE_BITS) - 1:,}")
    return message.sequence if message.HasField("sequence") else None
