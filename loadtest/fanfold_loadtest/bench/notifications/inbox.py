"""The writes that notify one user, and the groups that the user must then be shown."""

from collections.abc import Sequence
from typing import NamedTuple

from fanfold.v1 import feed_pb2 as pb
from fanfold_loadtest.bench.data.network import TEXTS
from fanfold_loadtest.bench.plan import PAGE_SIZE
from fanfold_loadtest.bench.truth import WrongPage

MOST_UNREAD = 100
_NAMED_ACTORS = 5
_MIX = (
    *(pb.NOTIFICATION_TYPE_REACTION, pb.NOTIFICATION_TYPE_REPLY, pb.NOTIFICATION_TYPE_REACTION),
    *(pb.NOTIFICATION_TYPE_MENTION, pb.NOTIFICATION_TYPE_REPOST, pb.NOTIFICATION_TYPE_REACTION),
    *(pb.NOTIFICATION_TYPE_REPLY, pb.NOTIFICATION_TYPE_QUOTE, pb.NOTIFICATION_TYPE_REACTION),
)


class Group(NamedTuple):
    type: int
    post_id: str
    # The latest few, newest first.
    actor_ids: Sequence[str]
    actor_count: int
    unread: bool = True


def post(author: str, post_id: str) -> pb.Write:
    text = TEXTS[sum(post_id.encode()) % len(TEXTS)]
    return pb.Write(create_post=pb.CreatePostRequest(author_id=author, post_id=post_id, text=text))


def like(user: str, post_id: str) -> pb.Write:
    return pb.Write(react=pb.ReactRequest(user_id=user, post_id=post_id))


class Inbox:
    def __init__(self, user: str) -> None:
        self.user = user
        # To be made in this order.
        self.writes: list[pb.Write] = []
        # Newest first.
        self.groups: list[Group] = []

    @property
    def unread(self) -> int:
        return min(len(self.groups), MOST_UNREAD)

    def add_mixed(self, groups: int, actors: Sequence[str]) -> None:
        """A follow, other types in a fixed mix, and a reply that is hidden since it is muted."""
        muted, follower, *others = actors
        own = f"{self.user}-post"
        follow = pb.Write(follow=pb.FollowRequest(user_id=follower, target_id=self.user))
        self.writes += [post(self.user, own), follow]
        self.expect(pb.NOTIFICATION_TYPE_FOLLOW, "", [follower])
        for at in range(groups - 1):
            pair = [others[(at + step) % len(others)] for step in range(2)]
            self._add(_MIX[at % len(_MIX)], f"{own}-{at}", own, pair)
        self.writes.append(hidden := post(muted, f"{own}-hidden"))
        hidden.create_post.reply_to_post_id = own
        self.mute(muted)

    def mute(self, actor: str) -> None:
        self.writes.append(pb.Write(mute=pb.MuteRequest(user_id=self.user, target_id=actor)))

    def block(self, actor: str) -> None:
        self.writes.append(pb.Write(block=pb.BlockRequest(user_id=self.user, target_id=actor)))

    def expect(self, kind: int, post_id: str, actors: Sequence[str]) -> None:
        """`actors` are those who show, in the order in which they acted."""
        self.groups.insert(0, Group(kind, post_id, actors[::-1][:_NAMED_ACTORS], len(actors)))

    def require_shown(self, page: pb.ListNotificationsResponse) -> None:
        """Checks a first page."""
        got = [
            Group(it.type, it.post.post_id, list(it.actor_ids), it.actor_count, it.unread)
            for it in page.groups
        ]
        if got != (expected := self.groups[:PAGE_SIZE]):
            raise WrongPage(f"the notifications of {self.user} are {got}, and not {expected}")
        self.require_count(page.unread_count)

    def require_count(self, count: int) -> None:
        if count != self.unread:
            raise WrongPage(f"{self.user} has {count} unread groups, and not {self.unread}")

    def _add(self, kind: int, post_id: str, own: str, actors: list[str]) -> None:
        if kind == pb.NOTIFICATION_TYPE_REACTION:
            self.writes += [post(self.user, post_id), *(like(it, post_id) for it in actors)]
            self.expect(kind, post_id, actors)
            return
        write = post(actors[0], post_id)
        if kind == pb.NOTIFICATION_TYPE_REPOST:
            self.writes.append(post(self.user, post_id))
            repost = pb.CreatePostRequest(author_id=actors[0], repost_of_post_id=post_id)
            write = pb.Write(create_post=repost)
        elif kind == pb.NOTIFICATION_TYPE_REPLY:
            write.create_post.reply_to_post_id = own
        elif kind == pb.NOTIFICATION_TYPE_QUOTE:
            write.create_post.repost_of_post_id = own
        else:
            write.create_post.mentioned_user_ids.append(self.user)
        self.writes.append(write)
        self.expect(kind, post_id, actors[:1])
