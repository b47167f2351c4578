"""The posts that are written during a run."""

import uuid
from collections.abc import Iterator

import numpy as np

from fanfold.v1.feed_pb2 import CreatePostRequest
from fanfold_loadtest.bench.data.links import NO_POST, Numbers
from fanfold_loadtest.bench.data.network import Network, user_id

_AUTHORS_AT_ONCE = 1_000


def posts_by(network: Network, authors: Numbers) -> Iterator[CreatePostRequest]:
    """One by each author, with reposts and replies as among the seeded posts."""
    for author, target, is_repost in network.links.drafts(authors):
        request_id = uuid.uuid4()
        target_id = "" if target == NO_POST else network.link(target).post_id
        yield CreatePostRequest(
            author_id=user_id(author),
            text="" if is_repost else network.text_of(request_id.int),
            request_id=str(request_id),
            reply_to_post_id="" if is_repost else target_id,
            repost_of_post_id=target_id if is_repost else "",
        )


def random_posts(network: Network) -> Iterator[CreatePostRequest]:
    """By the same authors, in the same shares, as the seeded posts."""
    rng, shares = np.random.default_rng(), network.posting_shares
    while True:
        yield from posts_by(network, rng.choice(len(shares), _AUTHORS_AT_ONCE, p=shares))
