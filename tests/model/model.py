"""What has been written, and how far each write has travelled.

This, `content`, `sight`, `views`, `events`, `notifications`, `items`, `includes`, `users` and the
scrolls are the model. They import no server code.
"""

from collections import Counter
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from tests.model.content import NO_CONTENT, Content
from tests.model.events import Log
from tests.model.notifications import Act, Notifications, acts_of

TIMELINE_CAP = 8
MAX_OUTBOXES = 3
REFRESH_MEMORY = 4
REPOST_MEMORY = 2
# How far the clock jumps. It also runs, but no example lasts this long, so nothing ends in between.
TICK_MS = 900_000
# Each topic, with the ways to write it.
TOPICS = {"#news": ["#news", "#News", "#NEWS"], "#café": ["#café", "#CAFÉ", "#Cafe\u0301"]}


class Stage(IntEnum):
    """How far a write has travelled."""

    UNCOMMITTED = 0
    COMMITTED = 1
    FANNED_OUT = 2
    # Every server has polled since, and its in-process caches have expired.
    LANDED = 3


class Moderation(NamedTuple):
    state: str = "VISIBLE"
    reason: str = ""
    # 0 if it does not end by itself.
    end_ms: int = 0

    def hides(self, from_the_author=False):
        return self.state == "HIDDEN" or (self.state == "AUTHOR_ONLY" and not from_the_author)


UNMODERATED = Moderation()


class Account(NamedTuple):
    private: bool = False
    deleted: bool = False
    moderation: Moderation = UNMODERATED


class Rank(NamedTuple):
    """Higher ranks' outboxes are read first."""

    close_friend: bool = False
    affinity: int = 0


@dataclass(eq=False)
class Follow:
    """One unbroken spell of following: to follow again, or to unmute, makes another."""

    rank: Rank = field(default_factory=Rank)
    hide_reposts: bool = False
    stage: Stage = Stage.COMMITTED


@dataclass
class Feed:
    """It is followed, muted, private and deleted as a user is, so it has an Account too."""

    kind: str
    owner: str = ""
    post_policy: str = "ANYONE"
    # A collection's posts, each with a number that grows in the order of adding.
    bookmarks: dict = field(default_factory=dict)


@dataclass(eq=False, repr=False)
class Post:
    order: int
    author: str
    # Its author and the groups that it was made in, and those of them from which it is pulled.
    sources: tuple
    pulled: set
    # The follows of its sources that were in force when it was made.
    follows: dict
    parent: "Post | None"
    original: "Post | None"
    # With an original, False makes it a quote.
    is_repost: bool
    audience: str
    # The groups that it has not been removed from.
    feeds: list
    content: Content
    # 0 if it never expires.
    expire_ms: int
    stage: Stage = Stage.UNCOMMITTED
    # An expired post is counted, and has no event, until the chore has deleted it too.
    has_expired: bool = False
    deleted: bool = False
    moderation: Moderation = UNMODERATED
    is_hidden_reply: bool = False
    edits: int = 0
    # No cache can hold older counts than the true ones.
    counts_are_due: bool = True

    def __repr__(self):
        links = {
            "answering": self.parent,
            "reposting" if self.is_repost else "quoting": self.original,
        }
        words = [f"{verb} {it.author}'s {it.post_id}" for verb, it in links.items() if it]
        words += [f"in {it}" for it in self.feeds] + [f"for {self.audience}"]
        return " ".join([f"{self.author}'s {self.post_id}", *words])

    @property
    def post_id(self):
        return f"post-{self.order}"

    @property
    def text(self):
        text = f"{self.post_id}, after {self.edits} edits: {self.content.phrase}"
        return "" if self.is_repost else text

    @property
    def is_gone(self):
        return self.deleted or self.has_expired

    @property
    def subject(self):
        """The post that a reader sees in it, and for which its ID stands."""
        return self.original if self.is_repost else self

    @property
    def root(self):
        return self.parent.root if self.parent else self

    @property
    def ancestors(self):
        return [*self.parent.ancestors, self.parent] if self.parent else []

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
        # Postgres's clock, at its last jump.
        self.now_ms = 0
        self.posts = {}
        self.feeds = {topic: Feed("GROUP") for topic in TOPICS}
        # These five are by (user, target). A target may be a feed, and a list follows its authors.
        self.ever_followed = set()
        self.follows = {}
        self.requests = set()
        self.blocks = set()
        self.mutes = set()
        # Kinds, by (user, post).
        self.reactions = {}
        self.accounts = {}
        self.payloads = {}
        # By user, as they were when they were last added up. Empty while that is in doubt.
        self.user_counts = {}
        # The muted ones, by user.
        self.keywords = {}
        # The accounts that have changed since the in-process caches last expired.
        self.just_changed = set()
        # The accounts whose moderation has ended, until the chore has run, and then those that
        # have become visible, until jobs have. A warm badge may not count them yet.
        self.just_ended = set()
        self.just_visible = set()
        # The deleted groups that a cached post may still name.
        self.lingering = set()
        self._bookmarks_made = 0
        self._topics_spelled = 0
        # For each server, the earlier states of accounts that it may still believe in.
        self.outdated = {server: set() for server in servers}
        self.erased = set()
        # Whether each mute has an end, by (user, target or keyword).
        self.timed = {}
        self.log = Log()
        self.notifications = Notifications(self.log.tick)

    # Posts

    def draft(
        self,
        author,
        parent=None,
        original=None,
        is_repost=False,
        audience="",
        feeds=(),
        content=NO_CONTENT,
        ticks=0,
    ):
        sources = author, *feeds
        follows = {
            (user, target): follow
            for (user, target), follow in self.follows.items()
            if target in sources and user not in self.erased
        }
        followers = Counter(target for _, target in follows)
        pulled = {source for source in sources if followers[source] >= self.threshold}
        links = parent and parent.subject, original and original.subject
        audience = audience or ("FEEDS" if self.has_private(feeds) else "PUBLIC")
        return Post(
            *(len(self.posts), author, sources, pulled, follows, *links, is_repost),
            *(audience, list(feeds), content, self.time_in(ticks)),
        )

    def has_private(self, feeds):
        return any(self.account(feed_id).private for feed_id in feeds)

    def is_closed(self, post):
        """Whether it was made for a private group, so that its topics add no readers."""
        return post.audience == "FEEDS" and self.has_private(post.sources[1:])

    def groups_of(self, post, with_lingering=False):
        """A closed post leaves its topics with its last private group."""
        lingering = self.lingering if with_lingering else ()
        groups = [it for it in post.feeds if it in lingering or not self.is_deleted(it)]
        if self.is_closed(post) and not self.has_private(groups):
            return [it for it in groups if it not in TOPICS]
        return groups

    def add(self, post, stage):
        self.posts[post.post_id] = post
        post.stage = stage
        self._recount(post.links)

    def delete(self, post):
        post.deleted = True
        self.notifications.undo(acts_of(post, post.content.mentions))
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

    def is_moderated(self, post):
        return post.moderation.hides() or self.account(post.author).moderation.hides()

    def _recount(self, posts):
        for post in posts:
            post.counts_are_due = False

    # Feeds

    def create_feed(self, feed_id, feed, private):
        self.feeds[feed_id] = feed
        self.accounts[feed_id] = Account(private)

    def delete_feed(self, feed_id, server):
        self.lingering.add(feed_id)
        self.change_account(feed_id, server, deleted=True)

    def bookmark(self, feed_id, post):
        self._bookmarks_made += 1
        self.feeds[feed_id].bookmarks.setdefault(post, self._bookmarks_made)

    def live_feeds(self, *kinds):
        return [it for it in self.feeds if self.feeds[it].kind in kinds and not self.is_deleted(it)]

    def spelling_of(self, feed_id):
        """A topic is written in each of its ways in turn."""
        self._topics_spelled += 1
        spellings = TOPICS.get(feed_id, [feed_id])
        return spellings[self._topics_spelled % len(spellings)]

    # People

    def follow(self, user, target):
        self.drop_request(user, target)
        self.follows.setdefault((user, target), Follow())
        self.ever_followed.add((user, target))

    def unfollow(self, user, target):
        self.drop_request(user, target)
        self.follows.pop((user, target), None)
        names = "FOLLOW", "FOLLOW_APPROVED"
        self.notifications.undo([self.follow_act(name, user, target) for name in names])

    def drop_request(self, user, target):
        self.requests.discard((user, target))
        self.notifications.undo([self.follow_act("FOLLOW_REQUEST", user, target)])

    def follow_act(self, name, user, target):
        """A feed's owner acts, and is told, for it."""
        other, feed_id = (
            (self.feeds[target].owner, target) if target in self.feeds else (target, "")
        )
        pair = (other, user) if name == "FOLLOW_APPROVED" else (user, other)
        return Act(*pair, name, feed=feed_id)

    def block(self, user, target):
        self.blocks.add((user, target))
        self.unfollow(user, target)
        self.unfollow(target, user)

    def unmute(self, user, target):
        if (user, target) in self.mutes and (follow := self.follows.get((user, target))):
            self.follows[user, target] = Follow(follow.rank, follow.hide_reposts)
        self.mutes.discard((user, target))

    def change_account(self, user, server, **changes):
        before = self.account(user)
        self.accounts[user] = before._replace(**changes)
        if self.accounts[user] != before:
            self.just_changed.add(user)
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

    def count_for_users(self):
        """Once every erasure is done."""
        follows = [pair for pair in self.follows if self.feeds.keys().isdisjoint(pair)]
        followers, followed = Counter(it for _, it in follows), Counter(it for it, _ in follows)
        posts = Counter(post.author for post in self.live_posts())
        self.user_counts = {it: (followers[it], followed[it], posts[it]) for it in followers}

    def muted_accounts(self):
        return {target for _, target in self.mutes}

    def block_stands(self, one, other):
        return (one, other) in self.blocks or (other, one) in self.blocks

    def follow_state(self, user, target):
        if self.is_deleted(user) or self.is_deleted(target):
            return "NONE"
        if (user, target) in self.follows:
            return "FOLLOWING"
        return "REQUESTED" if (user, target) in self.requests else "NONE"

    # The clock

    def time_in(self, ticks):
        """0, which means never, for none."""
        return ticks and self.now_ms + ticks * TICK_MS

    def end_what_is_due(self, reached):
        for post in self.live_posts():
            post.has_expired = 0 < post.expire_ms <= self.now_ms
            if 0 < post.moderation.end_ms <= self.now_ms:
                post.moderation = UNMODERATED
                reached["states of posts that ended"] += 1
        for user, account in self.accounts.items():
            if 0 < account.moderation.end_ms <= self.now_ms:
                self.accounts[user] = account._replace(moderation=UNMODERATED)
                self.just_ended.add(user)
                reached["states of accounts that ended"] += 1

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
        self.just_changed.clear()
