"""The events and the acts that changes of posts come to."""

from collections.abc import Iterable
from typing import Any

from fanfold.v1 import admin_pb2, feed_pb2
from fanfold_server.events.changes import Write
from fanfold_server.events.reports import Act, LogEvent
from fanfold_server.posts.model import Post


def report_created(write: Write[Any], post: Post, mentioned: Iterable[int]) -> None:
    write.log(LogEvent(admin_pb2.EVENT_TYPE_POST_CREATED, post.author_id, post_id=post.post_id))
    write.acts += _acts(post, mentioned)


def report_edited(write: Write[Any], old: Post, new: Post) -> None:
    write.log(LogEvent(admin_pb2.EVENT_TYPE_POST_EDITED, old.author_id, post_id=old.post_id))
    before, after = _acts(old, old.readers.mentioned), _acts(new, new.readers.mentioned)
    write.acts += acts_undone(old, new)
    write.acts += [act for act in after if act not in before]


def report_deleted(write: Write[Any], post: Post) -> None:
    write.log(LogEvent(admin_pb2.EVENT_TYPE_POST_DELETED, post.author_id, post_id=post.post_id))
    write.acts += acts_undone(post, None)


def acts_undone(old: Post, new: Post | None) -> list[Act]:
    """By a change of the post, or by its deletion."""
    kept = _acts(new, new.readers.mentioned) if new else []
    acts = _acts(old, old.readers.mentioned)
    return [act._replace(stands=False) for act in acts if act not in kept]


def _acts(post: Post, mentioned: Iterable[int]) -> list[Act]:
    """One for each user concerned. A reply wins over a quote, and both over a mention."""
    position = post.position
    concerns = dict.fromkeys(mentioned, (feed_pb2.NOTIFICATION_TYPE_MENTION, position))
    if (original := post.repost_of) and post.is_repost:
        concerns[original.author] = feed_pb2.NOTIFICATION_TYPE_REPOST, original.position
    elif original:
        concerns[original.author] = feed_pb2.NOTIFICATION_TYPE_QUOTE, position
    if post.reply_to:
        concerns[post.reply_to.author] = feed_pb2.NOTIFICATION_TYPE_REPLY, position
    return [
        Act(kind, post.author, user, subject, position)
        for user, (kind, subject) in concerns.items()
        if user != post.author
    ]
