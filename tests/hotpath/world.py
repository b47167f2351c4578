"""A small random social network: what Postgres would hold."""

from collections import defaultdict
from dataclasses import replace
from random import Random

from hypothesis import Phase, settings
from hypothesis import strategies as st

from fanfold_server.accounts.profiles import Profile
from fanfold_server.events.types import Group
from fanfold_server.events.users import Account
from fanfold_server.infra.positions import SEQUENCE_BITS
from fanfold_server.posts.model import EVERYONE, Audience, Content, Link, Post, Readers

USERS = range(1, 8)
GROUPS = [
    Group(101, "#topic", 0, False),
    Group(102, "club", 1, False),
    Group(103, "square", 0, False),
]
START = 1_700_000_000_000 << SEQUENCE_BITS
# By Postgres's clock, which stands still.
NOW_MS = 1_800_000_000_000
_NEVER_MS = 1 << 60
# Each moderation as it is cached, with its end above its state, and the state that is in force.
MODERATIONS = {
    0: "VISIBLE",
    _NEVER_MS << 2 | 2: "AUTHOR_ONLY",
    _NEVER_MS << 2 | 3: "HIDDEN",
    (NOW_MS + 1) << 2 | 2: "AUTHOR_ONLY",
    (NOW_MS + 1) << 2 | 3: "HIDDEN",
    NOW_MS << 2 | 2: "VISIBLE",
    NOW_MS << 2 | 3: "VISIBLE",
}
_KINDS = ["post"] * 3 + ["reply"] * 3 + ["repost"] * 3 + ["quote"] * 2


def name_of(user):
    """0 is a stranger to everyone."""
    return f"user-{user}" if user else ""


def number_of(user_id):
    return int(user_id.partition("user-")[2] or 0)


class World:
    """Each relation is a set of (user, target)."""

    def __init__(self, seed):
        self.seed, self.chance = seed, Random(seed)
        pairs = [(one, other) for one in USERS for other in USERS if one != other]
        self.reader = self.chance.choice(USERS)
        self.private, self.celebrities = self._some(USERS, 0.25), self._some(USERS, 0.4)
        self.deleted = self._some(USERS, 0.1) - {self.reader}
        # The cached posts of these two do not show the change yet.
        self.just_deleted = frozenset(self._some(sorted(self.deleted), 0.6))
        self.new_privacy = {user: user in self.private for user in sorted(self._some(USERS, 0.2))}

        erased = self.deleted - self.just_deleted
        pairs = [pair for pair in pairs if erased.isdisjoint(pair)]
        self.blocks, self.mutes = self._some(pairs, 0.07), self._some(pairs, 0.17)
        self.follows = {pair for pair in self._some(pairs, 0.65) if not self.has_block(*pair)}

        # Half of the worlds have no audience, group or keyword, as is true of many apps.
        self.is_plain = self.chance.random() < 0.5
        share, users = 0 if self.is_plain else 1, sorted(set(USERS) - erased)
        with_groups = [(user, group.number) for user in users for group in GROUPS]
        self.follows |= self._some(with_groups, 0.4 * share)
        self.mutes |= self._some(with_groups, 0.1 * share)
        self.no_reposts = self._some(sorted(self.follows), 0.2 * share)
        # These users mute the word "spoiler".
        self.spoiler_shy = self._some(users, 0.4 * share)

        self.requests = self._some(sorted(set(pairs) - self.follows), 0.4)
        # Half of the worlds have no moderation, hidden reply or post that expires.
        self._moderated_share = self.chance.choice([0, 0.2])
        self.moderation = {user: self._some_moderation() for user in USERS}

        self.posts, self.reactions = {}, defaultdict(dict)
        self.next_position = START
        self.publish(self.chance.randint(5, 45))

    def __repr__(self):
        return f"World({self.seed})"

    def has_block(self, one, other):
        return (one, other) in self.blocks or (other, one) in self.blocks

    def newest_first(self):
        return list(reversed(self.posts.values()))

    def readers(self):
        return [user for user in USERS if user not in self.deleted]

    def publish(self, count):
        for _ in range(count):
            post = self._next_post(self.next_position)
            self.posts[post.position] = post
            self.next_position += self.chance.choice([1, 1, 300_000]) << SEQUENCE_BITS
            for user in sorted(self._some(USERS, 0 if post.is_repost else 0.2)):
                self.reactions[user][post.position] = self.chance.choice(["like", "❤️"])

    def change_accounts_and_posts(self):
        """Others are private or moderated, and other posts are deleted. The cached posts say so."""
        self.private, self.new_privacy = self._some(USERS, 0.25), {}
        self.moderation = {user: self._some_moderation() for user in USERS}
        for position, post in self.posts.items():
            self.posts[position] = replace(
                post,
                deleted=self.chance.random() < 0.1,
                moderation=self._some_moderation(),
                author_moderation=self.moderation[post.author],
                author_is_private=post.author in self.private,
                root_is_private=post.root_author in self.private,
            )

    def publish_late(self):
        """A post that arrives now, with the time of an earlier one."""
        earlier = self.chance.choice(list(self.posts)[-8:]) + (1 << 19) + len(self.posts)
        while earlier in self.posts:
            earlier += 1
        post = replace(self._next_post(earlier), arrival=self.next_position)
        self.posts = dict(sorted({**self.posts, earlier: post}.items()))
        self.next_position += 1
        return post

    def _next_post(self, position):
        chance = self.chance
        author = chance.choice(USERS)
        post = Post(
            position,
            f"post-{len(self.posts)}",
            author,
            name_of(author),
            # Some are long enough for their lengths to take two bytes.
            Content(
                "words" * chance.choice([1, 40]) + chance.choice([*["spoiler"] * 5, " Spoiler!"])
            ),
            readers=self._readers(),
            pulled=author in self.celebrities and chance.random() < 0.8,
            deleted=chance.random() < 0.1,
            author_is_private=self._is_cached_as_private(author),
            moderation=self._some_moderation(),
            author_moderation=self._cached_moderation_of(author),
            counts=dict.fromkeys(
                ["reaction:like", "early:reaction"], chance.choice([0, 0, 1, 500])
            ),
        )
        if chance.random() < self._moderated_share:
            post = replace(post, expire_ms=chance.choice([NOW_MS, NOW_MS + 1]))
        earlier = [it for it in self.posts.values() if not it.is_repost and it.position < position]
        if not earlier or (kind := chance.choice(_KINDS)) == "post":
            return post
        target = chance.choice(earlier[-6:])
        link = Link(target.position, target.post_id, target.author)
        if kind == "reply":
            return self._as_reply(replace(post, reply_to=link))
        if kind == "quote":
            return replace(post, repost_of=link)
        return replace(
            post, repost_of=link, is_repost=True, content=Content(), counts={}, expire_ms=0
        )

    def _readers(self):
        if self.is_plain or self.chance.random() < 0.4:
            return EVERYONE
        groups, mentioned = sorted(self._some(GROUPS, 0.4)), sorted(self._some(USERS, 0.1))
        audience = self.chance.choice([Audience.PUBLIC, Audience.FOLLOWERS, Audience.FEEDS])
        return Readers(audience, tuple(groups), tuple(mentioned))

    def above(self, post):
        """The posts from its parent up to its thread's first."""
        parent = post.reply_to and self.posts[post.reply_to.position]
        return [parent, *self.above(parent)] if parent else []

    def below(self, post):
        """The replies at every depth, each before its own, oldest first, with their depths."""
        return [
            (depth + 1, it)
            for reply in self.posts.values()
            if reply.reply_to and reply.reply_to.position == post.position
            for depth, it in [(0, reply), *self.below(reply)]
        ]

    def profile_of(self, user):
        """As it is cached."""
        is_private, is_erased = (
            self._is_cached_as_private(user),
            user in self.deleted - self.just_deleted,
        )
        account = Account(user, name_of(user), is_private, is_erased, is_erased)
        return Profile(account, bytes(40 * user), (user, 0, 300), self._cached_moderation_of(user))

    def _as_reply(self, post):
        above = self.above(post)
        others = [it.author for it in above if it.author != post.author]
        root = above[-1].author if above[-1].author != post.author else 0
        is_plain = post.readers == above[-1].readers == EVERYONE
        return replace(
            post,
            thread_readers=None if is_plain else above[-1].readers,
            replies_to=others[0] if others else 0,
            root=above[-1].position,
            is_hidden_reply=self.chance.random() < self._moderated_share,
            root_author=root,
            root_is_private=self._is_cached_as_private(root),
        )

    def _some_moderation(self):
        is_moderated = self.chance.random() < self._moderated_share
        return self.chance.choice(list(MODERATIONS)) if is_moderated else 0

    def _cached_moderation_of(self, author):
        if author not in self.new_privacy:
            return self.moderation[author]
        return 0 if self.moderation[author] else _NEVER_MS << 2 | 3

    def _is_cached_as_private(self, author):
        return (author in self.private) != (author in self.new_privacy)

    def _some(self, things, share):
        return {it for it in things if self.chance.random() < share}


worlds = st.builds(World, st.integers(0, 2**32))


def examples(count):
    """A smaller seed is no simpler a world, so nothing is shrunk."""
    return settings(max_examples=count, phases=[Phase.explicit, Phase.generate])
