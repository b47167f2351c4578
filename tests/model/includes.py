"""Judges what `include` adds to a reply, whichever RPC gave it."""

from fanfold.v1.feed_pb2 import DEGRADED_REASON_INCLUDES_UNAVAILABLE
from tests.model.content import Filter
from tests.model.items import check_post
from tests.model.sight import sights
from tests.model.users import check_user

# Reads take these in turn. Their number is prime, so that each kind of read meets them all.
INCLUDES = [
    (),
    ("USERS", "PARENT", "REPLY_PREVIEW"),
    (),
    ("PARENT",),
    (),
    ("USERS",),
    ("REPLY_PREVIEW",),
]
_PREVIEW = 3
# It may give fewer if it has to look further back than this.
_SURELY_LOOKED_AT = 10


class Includes:
    def __init__(self, world, reader, server, names, reached, chosen=None):
        """`chosen` is the read's filter, or None. Only its excluded labels apply here."""
        self._world = world
        self._reader = reader
        self._server = server
        self._names = names
        self._reached = reached
        self._filter = chosen and Filter(excluded_labels=chosen.excluded_labels)
        # The cache of replies is so small here that a preview may read past it.
        self.may_need_a_query = "REPLY_PREVIEW" in names

    def request(self):
        return {"include": [f"INCLUDE_{it}" for it in self._names]}

    def check(self, reply, items):
        self._may, self._must = sights(self._world, self._reader, self._server)
        self._is_whole = DEGRADED_REASON_INCLUDES_UNAVAILABLE not in getattr(reply, "degraded", ())
        for item in items:
            if item.HasField("post"):
                post = self._world.posts[item.post.post_id].subject
                self._check_parent(item, post)
                self._check_preview(item, post)
        self._check_users(reply.users, items)

    def _adds(self, sight, post):
        return sight.among_replies(post) and sight.passes(post, self._filter, named=())

    def _check_added(self, message, post):
        assert self._adds(self._may, post), f"G4: {self._reader} got {post} added, which is hidden"
        check_post(message, post, self._world, self._reached)

    def _check_parent(self, item, post):
        parent = post.parent if "PARENT" in self._names else None
        if item.HasField("parent"):
            assert parent, f"G4: {post} came with a parent"
            self._check_added(item.parent, parent)
            self._reached["parents included"] += 1
        elif parent and self._is_whole:
            assert not self._adds(self._must, parent), f"G2: {post} came without its parent"
            self._reached["parents left out"] += 1

    def _check_preview(self, item, post):
        if "REPLY_PREVIEW" not in self._names:
            assert not item.replies, f"G4: {post} came with replies"
            return
        newest = [it for it in self._world.committed_posts()[::-1] if it.parent is post]
        given = [self._world.posts[it.post_id] for it in item.replies]
        problem = f"G2: the preview of {post} is {given}"
        assert given == [it for it in newest if it in given][:_PREVIEW], problem
        for message, reply in zip(item.replies, given, strict=True):
            self._check_added(message, reply)
        looked_at = newest.index(given[-1]) if len(given) == _PREVIEW else _SURELY_LOOKED_AT
        owed = [it for it in newest[:looked_at] if self._adds(self._must, it)]
        assert set(owed) <= set(given) or not self._is_whole, f"{problem}, without {owed}"
        self._reached["replies in a preview"] += len(given)

    def _check_users(self, users, items):
        named = (
            {it for item in items for it in _users_in(item)} if "USERS" in self._names else set()
        )
        assert set(users) <= named, f"G4: the reply has {set(users)}, but names only {named}"
        for user in sorted(named):
            if user in users:
                check_user(users[user], user, self._reader, self._may, self._world, self._reached)
            elif self._is_whole:
                assert not self._must.finds(user), f"G2: {self._reader} was not given {user}"


def _users_in(item):
    posts = [getattr(item, name, None) for name in ("post", "original", "quoted", "parent")]
    authors = [post.author_id for post in (*posts, *item.replies) if post and post.author_id]
    return *authors, *getattr(item, "reposted_by", ()), *getattr(item, "actor_ids", ())
