"""Notifications, for a terminal. A star marks those that are unread.

* 2030-01-01 09:05:00 UTC  ada and 12 others liked your post rye: Rye is out of the oven.
  2030-01-01 09:00:00 UTC  ferry and harbour followed you
"""

from fanfold.v1 import feed_pb2 as feed
from fanfold_server.cli.enum_names import EnumNames
from fanfold_server.cli.render import counted, utc

NOTIFICATION_TYPES = EnumNames(feed.NotificationType)

# The server stops counting here.
_MOST_UNREAD = 100
_EXCERPT_CHARACTERS = 60
_ACTS = {
    feed.NOTIFICATION_TYPE_FOLLOW: "followed you",
    feed.NOTIFICATION_TYPE_FOLLOW_REQUEST: "asked to follow you",
    feed.NOTIFICATION_TYPE_FOLLOW_APPROVED: "approved your request to follow them",
    feed.NOTIFICATION_TYPE_REACTION: "reacted to your post",
    feed.NOTIFICATION_TYPE_REPLY: "replied to you in",
    feed.NOTIFICATION_TYPE_REPOST: "reposted your post",
    feed.NOTIFICATION_TYPE_QUOTE: "quoted you in",
    feed.NOTIFICATION_TYPE_MENTION: "mentioned you in",
}
_ACTS_ON_FEEDS = {
    feed.NOTIFICATION_TYPE_FOLLOW_REQUEST: "asked to follow your feed",
    feed.NOTIFICATION_TYPE_FOLLOW_APPROVED: "approved your request to follow the feed",
}


def unread_line(count: int) -> str:
    return f"{'At least ' if count >= _MOST_UNREAD else ''}{counted(count, 'unread notification')}"


def group_line(group: feed.NotificationGroup) -> str:
    words = filter(None, (_actors(group), _act(group), group.feed_id, _excerpt(group.post)))
    return f"{'*' if group.unread else ' '} {utc(group.time)}  {' '.join(words)}"


def _actors(group: feed.NotificationGroup) -> str:
    if group.actor_count == len(group.actor_ids) <= 2:
        return " and ".join(group.actor_ids)
    first = group.actor_ids[0] if group.actor_ids else "someone"
    others = group.actor_count - 1
    return f"{first} and {counted(others, 'other')}" if others > 0 else first


def _act(group: feed.NotificationGroup) -> str:
    # A group holds every kind of reaction, so "liked" is true only if the post has no other kind.
    kinds = set(group.post.counts.reactions_by_kind)
    if group.type == feed.NOTIFICATION_TYPE_REACTION and kinds == {"like"}:
        return "liked your post"
    acts = _ACTS_ON_FEEDS if group.feed_id else _ACTS
    return acts.get(group.type, f"({NOTIFICATION_TYPES.name(group.type)})")


def _excerpt(post: feed.Post) -> str:
    text = " ".join(post.text.split())
    if len(text) > _EXCERPT_CHARACTERS:
        text = text[:_EXCERPT_CHARACTERS].rstrip() + "..."
    return f"{post.post_id}: {text}" if text else post.post_id
