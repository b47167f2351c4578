"""Fills Redis with the Go service's keys, which go/rival/keys.go describes."""

import numpy as np
from redis.asyncio import Redis

from fanfold_loadtest.bench.data.links import RECENT_SHARE, Numbers
from fanfold_loadtest.bench.data.network import Network, user_id
from fanfold_loadtest.bench.plan import SHORT_TIMELINE
from fanfold_server.posts.messages import post_message

_ENTRY = np.dtype([("position", ">u8"), ("original", ">u8"), ("replies_to", ">u4")])
_KEYS_AT_ONCE = 1_000


async def warm(redis: Redis, network: Network, max_outboxes: int) -> None:
    links, values = network.links, dict[bytes, bytes]()
    is_needed = np.zeros(len(network.positions), np.bool_)
    # The live stream may repost any recent post.
    is_needed[-round(len(is_needed) * RECENT_SHARE) - 1 :] = True

    def entries(newest_first: Numbers, reader: int = 0) -> bytes:
        posts = newest_first[:SHORT_TIMELINE][::-1]
        is_needed[posts] = True
        rows = np.empty(len(posts), _ENTRY)
        rows["position"] = network.positions[posts]
        rows["original"] = network.positions[links.targets[posts]] * links.is_repost[posts]
        rows["replies_to"] = links.answers[posts] * (network.authors[posts] != reader)
        return rows.tobytes()

    for author in np.flatnonzero(network.is_celebrity).tolist():
        values[b"rival:outbox:%d" % author] = entries(network.posts_by([author]))
    for reader in network.cast.readers:
        name, celebrities = user_id(reader).encode(), network.celebrities_of(reader)[:max_outboxes]
        known = sorted([reader, *network.follows_of(reader).tolist()])
        record = np.array([len(celebrities), *celebrities, *known], ">u4")
        values[b"rival:reader:" + name] = record.tobytes()
        values[b"rival:timeline:" + name] = entries(network.pushed_to(reader), reader)
    is_needed[links.targets[is_needed & links.is_repost]] = True
    for post in map(network.post, np.flatnonzero(is_needed).tolist()):
        author_id, message = post.author_id.encode(), post_message(post).SerializeToString()
        stored = bytes([len(author_id)]) + author_id + message
        values[b"rival:post:" + post.position.to_bytes(8)] = stored

    pairs = list(values.items())
    for start in range(0, len(pairs), _KEYS_AT_ONCE):
        await redis.mset(dict(pairs[start : start + _KEYS_AT_ONCE]))
