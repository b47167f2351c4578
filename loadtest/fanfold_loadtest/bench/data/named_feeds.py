"""A network with named feeds, muted keywords and labels. feed_tables.py loads it."""

import uuid
from collections.abc import Iterator
from dataclasses import replace
from random import Random

import numpy as np

from fanfold.v1.feed_pb2 import CreatePostRequest
from fanfold_loadtest.bench.data import new_posts
from fanfold_loadtest.bench.data.generate import small_network
from fanfold_loadtest.bench.data.links import NO_POST
from fanfold_loadtest.bench.data.network import user_id
from fanfold_loadtest.bench.data.prose import Prose
from fanfold_loadtest.bench.plan import Plan

KINDS = "group", "private_group", "topic", "collection", "list"
LABEL, LABELLED_SHARE = "rare", 0.01
# Of each kind. Their first pages then hold about as many different posts as the home pages do.
_FEEDS = 120
_FOLLOWED = {"group": 7, "private_group": 7, "topic": 6}
# With this many, 20 followed feeds bring about a third of a home page.
_POSTS_PER_FEED = 40
_LISTED_ACCOUNTS, _LISTED_CELEBRITIES = 470, 30
_WRITERS = 500
_POPULAR_POSTS = 5_000


class NamedFeeds:
    """A post is known by its index in the network, and a user by their number."""

    def __init__(self, plan: Plan) -> None:
        rng, prose = Random(3), Prose()
        self.network = network = replace(small_network(plan), texts=prose.texts())
        # Members and muting readers follow feeds, and only the muting ones have keywords.
        self.plain, self.members, self.muting = (network.cast.readers[at::3] for at in range(3))
        # They own the feeds and write in them. Nobody follows them, so plain readers see no change.
        self.writers = range(network.users + 1, network.users + 1 + _WRITERS)
        self.ids = {
            kind: [f"{'#' * (kind == 'topic')}{kind}{n}" for n in range(plan.scaled(_FEEDS, 8))]
            for kind in KINDS
        }
        self.followed = {
            reader: {kind: rng.sample(self.ids[kind], count) for kind, count in _FOLLOWED.items()}
            for reader in (*self.members, *self.muting)
        }
        self.keywords = {reader: prose.keywords() for reader in self.muting}

        celebrities = np.flatnonzero(network.is_celebrity).tolist()
        ordinary = np.flatnonzero(network.posting_shares * ~network.is_celebrity).tolist()
        self.listed = {
            feed_id: rng.sample(ordinary, _LISTED_ACCOUNTS)
            + rng.sample(celebrities, _LISTED_CELEBRITIES)
            for feed_id in self.ids["list"]
        }
        unlinked = np.flatnonzero(network.links.targets == NO_POST).tolist()
        self.collected = {
            it: rng.sample(unlinked, _POSTS_PER_FEED) for it in self.ids["collection"]
        }
        self.popular = rng.sample(unlinked, min(_POPULAR_POSTS, len(unlinked)))
        own_words = np.flatnonzero(~network.links.is_repost).tolist()
        self.labelled = rng.sample(own_words, round(len(own_words) * LABELLED_SHARE))

        self._groups = [feed_id for kind in _FOLLOWED for feed_id in self.ids[kind]]
        recent = range(int(network.posts_by(ordinary)[-1]), len(network.positions))
        places = rng.sample(recent, _POSTS_PER_FEED * len(self._groups))
        # Each is the network's post that it comes just after, its feed, and its author.
        self.group_posts = [
            (place, feed_id, rng.choice(self.writers))
            for place, feed_id in zip(places, self._groups * _POSTS_PER_FEED, strict=True)
        ]
        self._share_in_groups = len(places) / (len(places) + len(recent))

    def read_by_members(self, kind: str) -> list[str]:
        """A feed for each member: one that they follow, if it is a group or a topic."""
        rng = Random(4)
        return [rng.choice(self.followed[it].get(kind, self.ids[kind])) for it in self.members]

    def live_posts(self) -> Iterator[CreatePostRequest]:
        """In groups, and with the label, as often as the seeded posts are."""
        rng = Random()
        for post in new_posts.random_posts(self.network):
            if rng.random() < self._share_in_groups:
                yield CreatePostRequest(
                    author_id=user_id(rng.choice(self.writers)),
                    text=rng.choice(self.network.texts),
                    request_id=str(uuid.uuid4()),
                    feed_ids=[rng.choice(self._groups)],
                )
            if post.text and rng.random() < LABELLED_SHARE:
                post.labels.append(LABEL)
            yield post
