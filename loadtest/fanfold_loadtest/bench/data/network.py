"""Users, follows and posts as arrays, and the runs that the cache would hold for them.

Users are numbered from 1, as in Postgres. A post is known by its index, oldest first.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from random import Random

import numpy as np
from numpy.typing import NDArray

from fanfold_loadtest.bench.data.links import NO_POST, Links, Numbers
from fanfold_loadtest.content import post_text
from fanfold_server.posts.model import Content, Link, Post
from fanfold_server.timelines.segments import FLOOR, OWN_FLAG

_ENTRY = np.dtype([("position", ">u8"), ("author", ">u4"), ("flags", ">u4")])
TEXTS = tuple(post_text(Random(seed)) for seed in range(4_093))


def user_id(number: int) -> str:
    """Of one width, so that rows can be built as arrays."""
    return f"user-{number:08d}"


@dataclass
class Cast:
    """Who plays which part. Subscribers follow nobody whom the readers follow."""

    readers: Sequence[int]
    wide_readers: Sequence[int] = ()
    # By timeline layout, since a post reaches the timelines of one layout only.
    subscribers: dict[str, range] = field(default_factory=dict)
    broadcasters: dict[str, range] = field(default_factory=dict)


@dataclass
class Network:
    # Sorted by follower, and then from the oldest follow.
    followers: Numbers
    followees: Numbers
    positions: Numbers
    authors: Numbers
    links: Links
    # These two are indexed by user. The shares are of the live stream's posts.
    is_celebrity: NDArray[np.bool_]
    posting_shares: NDArray[np.float64]
    cast: Cast
    texts: Sequence[str] = TEXTS

    @property
    def users(self) -> int:
        return len(self.is_celebrity) - 1

    def counts(self) -> dict[str, int]:
        return {
            "users": self.users,
            "celebrities": int(self.is_celebrity.sum()),
            "readers": len(self.cast.readers),
            "follows": len(self.followers),
            "posts": len(self.positions),
        }

    def fingerprint(self, schema: str) -> str:
        """Names a database, so that a kept one is used only for the same data and schema."""
        digest = hashlib.sha256(schema.encode())
        posts = self.positions, self.authors, self.links.targets, self.links.is_repost
        for array in (self.followers, self.followees, *posts):
            digest.update(array.data)
        return digest.hexdigest()[:12]

    def follows_of(self, user: int) -> Numbers:
        return self.followees[self._first_follow[user] : self._first_follow[user + 1]]

    def celebrities_of(self, user: int) -> list[int]:
        """The newest follow first, as the server orders them."""
        follows = self.follows_of(user)[::-1]
        return list(follows[self.is_celebrity[follows]].tolist())

    def post(self, index: int) -> Post:
        links, (position, post_id, author) = self.links, self.link(index)
        target, is_repost = int(links.targets[index]), bool(links.is_repost[index])
        link = None if target == NO_POST else self.link(target)
        return Post(
            position=position,
            post_id=post_id,
            author=author,
            author_id=user_id(author),
            content=Content("" if is_repost else self.text_of(index)),
            pulled=bool(self.is_celebrity[author]),
            reply_to=None if is_repost else link,
            repost_of=link if is_repost else None,
            is_repost=is_repost,
            replies_to=int(links.answers[index]),
            root_author=int(links.answers[index]),
            counts={"reply": int(links.replies[index]), "repost": int(links.reposts[index])},
        )

    def text_of(self, index: int) -> str:
        return self.texts[index % len(self.texts)]

    def link(self, index: int) -> Link:
        position = int(self.positions[index])
        return Link(position, str(position), int(self.authors[index]))

    def posts_by(self, authors: Numbers | Sequence[int]) -> Numbers:
        """Newest first."""
        by_author, first_post = self._posts_by_author
        starts = first_post[authors]
        counts = first_post[np.asarray(authors) + 1] - starts
        shifts = np.repeat(starts - (np.cumsum(counts) - counts), counts)
        return np.sort(by_author[shifts + np.arange(len(shifts))])[::-1]

    def pushed_to(self, user: int) -> Numbers:
        follows = self.follows_of(user)
        return self.posts_by(np.append(follows[~self.is_celebrity[follows]], user))

    def feed_of(self, user: int) -> Numbers:
        return self.posts_by(np.append(self.follows_of(user), user))

    def run(self, posts: Numbers, limit: int, reader: int = 0) -> bytes:
        floor = int(self.positions[posts[limit]]) + 1 if len(posts) > limit else 0
        kept = posts[:limit]
        entries = np.empty(len(kept), _ENTRY)
        entries["position"], entries["author"] = self.positions[kept], self.authors[kept]
        entries["flags"] = np.where(
            entries["author"] == reader, OWN_FLAG, self.links.answers[kept] << 1
        )
        return FLOOR.pack(floor) + entries.tobytes()

    @cached_property
    def _first_follow(self) -> Numbers:
        return np.searchsorted(self.followers, np.arange(self.users + 2, dtype=np.int32))

    @cached_property
    def _posts_by_author(self) -> tuple[Numbers, Numbers]:
        order = np.argsort(self.authors, kind="stable")
        return order, np.searchsorted(self.authors[order], np.arange(self.users + 2))
