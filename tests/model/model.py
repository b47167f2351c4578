"""What has been written, and how far each write has travelled.

This, `sight` and `scrolls` are the model. They import nothing from the server.
"""

from collections import Counter
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

TIMELINE_CAP = 8
MAX_OUTBOXES = 3
REFRESH_MEMORY = 4
REPOST_MEMORY = 2


class Stage(IntEnum):
    """How far a write has travelled."""

    UNCOMMITTED = 0
    COMMITTED = 1
    FANNED_OUT = 2
    # Every server has polled since, and its in-process caches have expired.
    LANDED = 3


class Account(NamedTuple):
    private: bool = False
    deleted: bool = False


class Rank(NamedTuple):
    """Higher ranks' outboxes are read first."""

    close_friend: bool = False
    affinity: int = 0


@dataclass(eq=False)
class Follow:
    """One unbroken spell of following: to follow again, or to unmute, makes another."""

    rank: Rank = field(default_factory=Rank)
    stage: Stage = Stage.COMMITTED


@dataclass(eq=False, repr=False)
class Post:
    order: int
    author: str
    pulled: bool
    # The follows in force when it was made, by reader.
    audience: dict
    parent: "Post | None"
    original: "Post | None"
    # With an original, False makes it a quote.
    is_repost: bool
    stage: Stage = Stage.UNCOMMITTED
    deleted: bool = False
    edits: int = 0
    # No cache can hold older counts than the true ones.
    counts_are_due: bool = True

    def __repr__(self):
        links = {
            "answering": self.parent,
            "reposting" if self.is_repost else "quoting": self.original,
        }
        words = [f"{verb} {it.author}'s {it.post_id}" for verb, it in links.items() if it]
        return " ".join([f"{self.author}'s {self.post_id}", *words])

    @property
    def post_id(self):
        return f"post-{self.order}"

    @property
    def text(self):
        return "" if self.is_repost else f"{self.post_id}, after {self.edits} edits"

    @property
    def subject(self):
        """The post that a reader sees in it, and for which its ID stands."""
        return self.original if self.is_repost else self

    @property
    def root(self):
        return self.parent.root if self.parent else self

    @property
    def answered(self):
        """The nearest other author above it in its thread, or else its own."""
        if self.parent and self.parent.author == self.author:
            return self.parent.answered
        return (self.parent or self).author

    @property
    def involved(self):
        """The users through whom a block or a mute reaches it."""
        return {self.author, self.answered, self.root.author, (self.original or self).author}

    @property
    def links(self):
        return [post for post in (self.parent, self.original) if post]


class World:
    def __init__(self, servers):
        self.threshold = None
        self.posts = {}
        # These four are by (user, target).
        self.follows = {}
        self.requests = set()
        self.blocks = set()
        self.mutes = set()
        # Kinds, by (user, post).
        self.reactions = {}
        self.accounts = {}
        # For each server, the earlier states of accounts that it may still believe in.
        self.outdated = {server: set() for server in servers}
        self.erased = set()

    # Posts

    def draft(self, author, parent=None, original=None, is_repost=False):
        audience = {
            user: follow
            for (user, target), follow in self.follows.items()
            if target == author and user not in self.erased
        }
        pulled = len(audience) >= self.threshold
        links = parent and parent.subject, original and original.subject
        return Post(len(self.posts), author, pulled, audience, *links, is_repost)

    def add(self, post, stage):
        self.posts[post.post_id] = post
        post.stage = stage
        self._recount(post.links)

    def delete(self, post):
        post.deleted = True
        self._recount(post.links)

    def react(self, user, post, kind):
        """An empty kind takes the reaction back."""
        self.reactions[user, post] = kind
        self._recount([post])

    def committed_posts(self):
        return [post for post in self.posts.values() if post.stage]

    def live_posts(self):
        """With those of deleted users, which a server that has not polled may still show."""
        return [post for post in self.committed_posts() if not post.deleted]

    def repost_by(self, user, original):
        reposts = (post for post in self.reposts_of(original) if post.author == user)
        return next(reposts, None)

    def reposts_of(self, original):
        return [post for post in self.live_posts() if post.is_repost and post.original is original]

    def counts_of(self, post):
        """Replies, reposts, quotes, and reactions by kind."""
        live = [it for it in self.live_posts() if it.author not in self.erased]
        return (
            sum(it.parent is post for it in live),
            sum(it.original is post and it.is_repost for it in live),
            sum(it.original is post and not it.is_repost for it in live),
            Counter(kind for (_, to), kind in self.reactions.items() if to is post and kind),
        )

    def _recount(self, posts):
        for post in posts:
            post.counts_are_due = False

    # People

    def follow(self, user, target):
        self.requests.discard((user, target))
        self.follows.setdefault((user, target), Follow())

    def unfollow(self, user, target):
        self.requests.discard((user, target))
        self.follows.pop((user, target), None)

    def block(self, user, target):
        self.blocks.add((user, target))
        self.unfollow(user, target)
        self.unfollow(target, user)

    def unmute(self, user, target):
        if (user, target) in self.mutes and (follow := self.follows.get((user, target))):
            self.follows[user, target] = Follow(follow.rank)
        self.mutes.discard((user, target))

    def change_account(self, user, server, **changes):
        before = self.account(user)
        self.accounts[user] = before._replace(**changes)
        if self.accounts[user] != before:
            for states in self.outdated.values():
                states.add((user, before))
        self.outdated[server] = {it for it in self.outdated[server] if it[0] != user}

    def erase(self, user):
        """Their follows, blocks and mutes stay in others' caches until `forget_the_erased`."""
        self.erased.add(user)
        for post in self.live_posts():
            if post.author == user:
                self._recount(post.links)
        for actor, post in self.reactions:
            if actor == user:
                self.react(user, post, "")

    def forget_the_erased(self):
        for pair in [*self.follows, *self.requests, *self.blocks, *self.mutes]:
            if self.erased.intersection(pair):
                self.unfollow(*pair)
                self.blocks.discard(pair)
                self.mutes.discard(pair)

    def account(self, user):
        return self.accounts.get(user, Account())

    def is_deleted(self, user):
        return self.account(user).deleted

    def awaiting_erasure(self):
        return [user for user in self.accounts if self.is_deleted(user) and user not in self.erased]

    def block_stands(self, one, other):
        return (one, other) in self.blocks or (other, one) in self.blocks

    def follow_state(self, user, target):
        if self.is_deleted(user) or self.is_deleted(target):
            return "NONE"
        if (user, target) in self.follows:
            return "FOLLOWING"
        return "REQUESTED" if (user, target) in self.requests else "NONE"

    # Travel

    def jobs_are_done_but_for(self, unfinished):
        """`unfinished` holds post IDs and (user, target) pairs."""
        for name, write in (self.posts | self.follows).items():
            if write.stage == Stage.COMMITTED and name not in unfinished:
                write.stage = Stage.FANNED_OUT

    def land(self):
        for write in (self.posts | self.follows).values():
            if write.stage == Stage.FANNED_OUT:
                write.stage = Stage.LANDED
        for states in self.outdated.values():
            states.clear()

    def is_news(self, reader, post):
        """If the reader can see the post, a refresh owes it, however late it is."""
        if post.author == reader:
            return True
        follow = self.follows.get((reader, post.author))
        return post.stage == Stage.LANDED and follow and post.audience.get(reader) is follow

    def is_due(self, reader, post):
        """If the reader can see the post, a scroll that begins now owes it."""
        follow = self.follows.get((reader, post.author))
        return self.is_news(reader, post) or (follow and post.stage == follow.stage == Stage.LANDED)
