"""The calls that the benchmark makes itself, outside the load that the drivers send."""

import asyncio
import uuid
from collections.abc import Iterable, Iterator

import numpy as np
from grpc import StatusCode

from fanfold.v1 import feed_pb2
from fanfold_loadtest.bench.data.links import NO_POST, Numbers
from fanfold_loadtest.bench.data.network import Network, text_of, user_id
from fanfold_loadtest.bench.plan import PAGE_SIZE
from fanfold_loadtest.errors import CannotRun
from fanfold_loadtest.thin_channel import Reply, ThinChannel

PAGE = "/fanfold.v1.FeedService/GetHomeFeed"
POST = "/fanfold.v1.FeedService/CreatePost"
STATUS = "/fanfold.v1.AdminService/GetStatus"
VERIFY = "/fanfold.v1.AdminService/VerifyFeeds"

_TIMEOUT_SECONDS = 90
_AUTHORS_AT_ONCE = 10_000

# A method's path, and a serialised request.
Call = tuple[str, bytes]


def page(reader: int, page_token: str = "", size: int = PAGE_SIZE, ranked: bool = False) -> Call:
    request = feed_pb2.GetHomeFeedRequest(
        user_id=user_id(reader), page_size=size, page_token=page_token
    )
    if ranked:
        request.order = feed_pb2.FEED_ORDER_RANKED
    return PAGE, request.SerializeToString()


def post(author: int, reply_to: str = "", repost_of: str = "") -> Call:
    request_id = uuid.uuid4()
    request = feed_pb2.CreatePostRequest(
        author_id=user_id(author),
        text="" if repost_of else text_of(request_id.int),
        request_id=str(request_id),
        reply_to_post_id=reply_to,
        repost_of_post_id=repost_of,
    )
    return POST, request.SerializeToString()


def mixed_posts(network: Network, authors: Numbers) -> Iterator[Call]:
    """One by each author, with reposts and replies as among the seeded posts."""
    for author, target, is_repost in network.links.drafts(authors):
        post_id = "" if target == NO_POST else network.link(target).post_id
        yield post(author, repost_of=post_id) if is_repost else post(author, reply_to=post_id)


def random_posts(network: Network) -> Iterator[Call]:
    """By the same authors, in the same shares, as the seeded posts."""
    rng, shares = np.random.default_rng(), network.posting_shares
    while True:
        authors = rng.choice(len(shares), _AUTHORS_AT_ONCE, p=shares)
        yield from mixed_posts(network, authors)


async def answer(channel: ThinChannel, call: Call) -> bytes:
    reply: Reply = await channel.call(*call, _TIMEOUT_SECONDS)
    if reply.status is not StatusCode.OK:
        raise CannotRun(f"{call[0]} failed with {reply.status.name}")
    return reply.message


async def answer_all(channel: ThinChannel, calls: Iterable[Call], in_flight: int) -> list[bytes]:
    """The replies, in the order of the calls."""
    slots = asyncio.Semaphore(in_flight)

    async def in_turn(call: Call) -> bytes:
        async with slots:
            return await answer(channel, call)

    return await asyncio.gather(*map(in_turn, calls))
