"""Users with few followers, the writes that they make, and what must be stored afterwards."""

from collections import Counter, deque
from collections.abc import Callable, Sequence
from random import Random

from fanfold.v1 import feed_pb2
from fanfold.v1.feed_pb2 import Write
from fanfold_loadtest.bench.writes.checks import Notice, Pair
from fanfold_loadtest.bench.writes.records import new_id, new_text, old_follows, old_posts

_FOLLOWERS_EACH = 5
# A change names only what is at least this many changes old. So it often shares a batch with the
# change that it depends on, but seldom overtakes it when the two are sent singly.
_LEAST_AGE = 50


class Community:
    """Two of the same size make the same writes, so each version is given its own."""

    def __init__(self, size: int) -> None:
        self._rng = rng = Random(0)
        self.users = users = [new_id(rng) for _ in range(size)]
        pairs = [
            (users[(place + step) % size], user)
            for place, user in enumerate(users)
            for step in rng.sample(range(1, size), _FOLLOWERS_EACH)
        ]
        self.old_follows, self.old_posts = old_follows(pairs), old_posts(users, rng)
        self._old_post_ids = [post.post_id for post in self.old_posts]
        self._authors = {post.post_id: post.author_id for post in self.old_posts}
        self._texts = {post.post_id: post.text for post in self.old_posts}
        self._follows, self._reactions = set(pairs), set[Pair]()
        self._used_pairs = set(pairs)
        # The notifications that stand. The old follows are imported, and so give none.
        self.notices = Counter[Notice]()
        self._source_version = 0
        self._later: deque[Callable[[], Write] | None] = deque([None] * _LEAST_AGE)

    def expected(self) -> dict[str, set[Pair]]:
        posts = set(self._texts.items())
        return {"posts": posts, "follows": self._follows, "reactions": self._reactions}

    def post(self) -> Write:
        post_id, author = new_id(self._rng), self._rng.choice(self.users)
        self._texts[post_id] = text = new_text(self._rng)
        self._authors[post_id] = author
        request = feed_pb2.CreatePostRequest(author_id=author, post_id=post_id, text=text)
        return Write(create_post=request)

    def reply(self) -> Write:
        """It notifies two other users: the parent's author, and one whom it mentions."""
        write = self.post()
        reply, author = write.create_post, write.create_post.author_id
        parents = (it for it in self._rng.sample(self.old_posts, 2) if it.author_id != author)
        parent = next(parents)
        others = (
            it for it in self._rng.sample(self.users, 3) if it not in (author, parent.author_id)
        )
        reply.reply_to_post_id = parent.post_id
        reply.mentioned_user_ids.append(mentioned := next(others))
        self.notices[parent.author_id, feed_pb2.NOTIFICATION_TYPE_REPLY, author] += 1
        self.notices[mentioned, feed_pb2.NOTIFICATION_TYPE_MENTION, author] += 1
        return write

    def follow(self) -> Write:
        user, target = pair = self._new_pair(self.users)
        self._follows.add(pair)
        self.notices[target, feed_pb2.NOTIFICATION_TYPE_FOLLOW, user] += 1
        return Write(follow=feed_pb2.FollowRequest(user_id=user, target_id=target))

    def reaction(self, post_id: str = "") -> Write:
        user, post_id = pair = self._new_pair([post_id] if post_id else self._old_post_ids)
        self._reactions.add(pair)
        self.notices[self._authors[post_id], feed_pb2.NOTIFICATION_TYPE_REACTION, user] += 1
        return Write(react=feed_pb2.ReactRequest(user_id=user, post_id=post_id))

    def change(self) -> Write:
        """The next entry of an app's change log. About a quarter depend on an earlier one."""
        if sequel := self._later.popleft():
            write = sequel()
            self._later.append(None)
        else:
            write = self._rng.choices([self.post, self.reaction, self.follow], [2, 2, 1])[0]()
            has_sequel = self._rng.random() < 1 / 3
            self._later.append((lambda: self._sequel_to(write)) if has_sequel else None)
        self._source_version += 1
        getattr(write, str(write.WhichOneof("request"))).source_version = self._source_version
        return write

    def _sequel_to(self, write: Write) -> Write:
        if write.HasField("follow"):
            user, target = write.follow.user_id, write.follow.target_id
            self._follows.remove((user, target))
            self.notices[target, feed_pb2.NOTIFICATION_TYPE_FOLLOW, user] -= 1
            return Write(unfollow=feed_pb2.UnfollowRequest(user_id=user, target_id=target))
        if write.HasField("react"):
            user, post_id = write.react.user_id, write.react.post_id
            self._reactions.remove((user, post_id))
            self.notices[self._authors[post_id], feed_pb2.NOTIFICATION_TYPE_REACTION, user] -= 1
            return Write(unreact=feed_pb2.UnreactRequest(user_id=user, post_id=post_id))
        author, post_id = write.create_post.author_id, write.create_post.post_id
        match self._rng.choice(["react", "edit", "delete"]):
            case "react":
                return self.reaction(post_id)
            case "edit":
                self._texts[post_id] = text = f"{self._texts[post_id]} (edited)"
                edit = feed_pb2.EditPostRequest(author_id=author, post_id=post_id, text=text)
                return Write(edit_post=edit)
            case _:
                del self._texts[post_id]
                deletion = feed_pb2.DeletePostRequest(author_id=author, post_id=post_id)
                return Write(delete_post=deletion)

    def _new_pair(self, targets: Sequence[str]) -> Pair:
        """A repeated write would change nothing, and one's own would notify nobody."""
        while True:
            user, target = pair = self._rng.choice(self.users), self._rng.choice(targets)
            if user != self._authors.get(target, target) and pair not in self._used_pairs:
                self._used_pairs.add(pair)
                return pair
