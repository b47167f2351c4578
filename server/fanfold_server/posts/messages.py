"""Posts as protobuf."""

from collections.abc import Mapping

from fanfold.v1 import feed_pb2
from fanfold_server.infra.positions import milliseconds_of
from fanfold_server.media.messages import attachment_message
from fanfold_server.posts.model import Content, Post

_REACTION = "reaction:"


def post_message(post: Post) -> feed_pb2.Post:
    text, payload, attachments, labels, mentions = Content() if post.deleted else post.content
    message = feed_pb2.Post(
        post_id=post.post_id,
        author_id=post.author_id,
        text=text,
        payload=payload,
        attachments=map(attachment_message, attachments),
        reply_to_post_id=post.reply_to.post_id if post.reply_to else "",
        repost_of_post_id=post.repost_of.post_id if post.repost_of else "",
        audience=feed_pb2.Audience.ValueType(post.readers.audience),
        feed_ids=[group.feed_id for group in post.readers.groups],
        labels=labels,
        mentioned_user_ids=mentions,
        deleted=post.deleted,
    )
    message.create_time.FromMilliseconds(milliseconds_of(post.position))
    if post.edit_time:
        message.edit_time.FromDatetime(post.edit_time)
    if post.expire_ms:
        message.expire_time.FromMilliseconds(post.expire_ms)
    if any(post.counts.values()):
        message.counts.CopyFrom(counts_message(post.counts))
    return message


def counts_message(counts: Mapping[str, int]) -> feed_pb2.PostCounts:
    by_kind = {
        counter.removeprefix(_REACTION): count
        for counter, count in counts.items()
        if count and counter.startswith(_REACTION)
    }
    return feed_pb2.PostCounts(
        reactions=sum(by_kind.values()),
        replies=counts.get("reply", 0),
        reposts=counts.get("repost", 0),
        quotes=counts.get("quote", 0),
        reactions_by_kind=by_kind,
    )
