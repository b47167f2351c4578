"""Encodes cached posts. The page builder's posts.pyx gives their layout, and decodes them."""

import operator
import struct
from collections.abc import Mapping, Sequence

from google.protobuf.message import DecodeError

from fanfold.v1.feed_pb2 import ListRepliesResponse
from fanfold.v1.ranker_pb2 import Candidate
from fanfold_hotpath.posts import CachedPost, as_items, features_of
from fanfold_server.infra.framing import frame
from fanfold_server.infra.redis.client import Redis, Script
from fanfold_server.posts.messages import post_message
from fanfold_server.posts.model import EVERYONE, Post, Readers

_REVISE = Script(__file__, "post_revise")
_HEADER = struct.Struct(">HIIIQI")
_ROOT_AUTHOR, _ARRIVAL = struct.Struct(">I"), struct.Struct(">Q")
_TIMES, _THREAD = struct.Struct(">QQQ"), struct.Struct(">QQ")
_NOBODY = 2**32 - 1
ENGAGEMENT = struct.Struct(">6I")
_PRIVATE, _REPOST, _PULLED, _HAS_SIGNALS = 1, 2, 4, 8
_HAS_ROOT, _PRIVATE_ROOT, _LATE, _HAS_AUDIENCE = 16, 32, 64, 128
_TIMED, _REPLY, _HIDDEN_REPLY = 256, 512, 1024


def encode(post: Post | None) -> bytes:
    if post is None or post.deleted:
        return b""
    original, _, original_author = post.repost_of or (0, "", 0)
    flags = post.author_is_private * _PRIVATE | post.is_repost * _REPOST | post.pulled * _PULLED
    extras = b""
    if post.root_author:
        flags |= _HAS_ROOT | post.root_is_private * _PRIVATE_ROOT
        extras += _ROOT_AUTHOR.pack(post.root_author)
    if post.arrival:
        flags |= _LATE
        extras += _ARRIVAL.pack(post.arrival)
    if post.readers != EVERYONE or post.thread_readers or post.has_been_in_a_group:
        flags |= _HAS_AUDIENCE
        extras += _audience(post.readers) + _audience(post.thread_readers)
    if any(times := (post.expire_ms, post.moderation, post.author_moderation)):
        flags |= _TIMED
        extras += _TIMES.pack(*times)
    if any(post.counts.values()) or post.features:
        flags |= _HAS_SIGNALS
        features = Candidate(post_features=post.features).SerializeToString(deterministic=True)
        extras += _engagement(post.counts) + len(features).to_bytes(2) + features
    if post.reply_to:
        flags |= _REPLY | post.is_hidden_reply * _HIDDEN_REPLY
        extras += _THREAD.pack(post.reply_to.position, post.root or post.reply_to.position)
    header = _HEADER.pack(
        flags, post.revision, post.author, post.replies_to, original, original_author
    )
    # Deterministic, so that an audit can compare bytes though the counts are a map.
    body = post_message(post).SerializeToString(deterministic=True)
    return header + extras + frame(frame(body))


def _audience(readers: Readers | None) -> bytes:
    """As audiences.pxd describes it."""
    if readers is None:
        return bytes(2)
    audience, groups, mentioned = readers
    numbers, closed = list[int](), readers.closed_topics()
    for group in groups:
        numbers += group.number, _NOBODY if group in closed else group.private_owner
    numbers += mentioned
    return struct.pack(
        f">HBB{len(numbers)}I", 2 + 4 * len(numbers), audience, len(groups), *numbers
    )


def _engagement(counts: Mapping[str, int]) -> bytes:
    kinds = "reaction", "reply", "repost"
    early = [counts.get(f"early:{kind}", 0) for kind in kinds]
    late = [counts.get(f"late:{kind}", 0) for kind in kinds]
    return ENGAGEMENT.pack(*map(operator.add, early, late), *early)


def all_parse(posts: list[CachedPost]) -> bool:
    """Whether every post is valid protobuf.

    One bad post would spoil the replies of a whole batch.
    """
    try:
        ListRepliesResponse.FromString(as_items(posts))
        Candidate.FromString(features_of(posts))
    except DecodeError:
        return False
    return True


async def revise(redis: Redis, keys: Sequence[bytes], values: Sequence[bytes]) -> None:
    """Replaces the cached posts that have older revisions. No reader misses the cache meanwhile."""
    await redis.run_on_each(_REVISE, keys, values=values)
