"""Adds what `include` asks for to a page of notifications, and ends the page if it is too large."""

from collections.abc import Sequence
from typing import NamedTuple

from fanfold.v1 import feed_pb2 as pb
from fanfold_hotpath.notifications import ShownRead
from fanfold_hotpath.users import UsersRead
from fanfold_server.feeds.pipeline import Pipeline
from fanfold_server.infra.reply_room import ReplyRoom

_USERS = 1 << pb.INCLUDE_USERS


class Line(NamedTuple):
    group: pb.NotificationGroup
    # The position of its latest act's post, or 0.
    post: int


async def drawn(
    pipeline: Pipeline, user_id: str, lines: Sequence[Line], include: int
) -> pb.ListNotificationsResponse:
    """A reply with as many of the first lines as fit, and with their users."""
    if include & ~_USERS:
        await _add_posts(pipeline, user_id, lines, include & ~_USERS)
    users: dict[str, bytes] = {}
    if include & _USERS and lines:
        named = {it for line in lines for it in _user_ids(line.group)}
        users = await pipeline.read(UsersRead(user_id, list(named)))
    reply, room = pb.ListNotificationsResponse(), ReplyRoom()
    for group, _ in lines:
        new = {it: users.pop(it) for it in _user_ids(group) if it in users} if users else {}
        if not room.takes(group.ByteSize(), *map(len, new.values())):
            break
        reply.groups.append(group)
        for new_id, user in new.items():
            reply.users[new_id].ParseFromString(user)
    return reply


async def _add_posts(pipeline: Pipeline, user_id: str, lines: Sequence[Line], include: int) -> None:
    """A read of its own, since far more posts are judged for a page than are shown on it."""
    read = ShownRead(user_id, {line.post for line in lines} - {0})
    read.includes = include
    items = await pipeline.read(read)
    for group, position in lines:
        if item := items.get(position):
            if item.parent:
                group.parent.ParseFromString(item.parent.post)
            group.replies.extend(pb.Post.FromString(it.post) for it in item.replies or ())


def _user_ids(group: pb.NotificationGroup) -> set[str]:
    posts = group.post, group.original, group.parent, *group.replies
    return {*group.actor_ids, *(post.author_id for post in posts)} - {""}
