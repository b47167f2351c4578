"""Stores the sample network, once, without undoing what an earlier run's visitor did."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from grpc import StatusCode

from fanfold import AsyncClient, FanfoldError
from fanfold.v1 import feed_pb2 as pb
from fanfold_server.cli.demo import sample

# An empty collection that is created last, so a run that is cut short is finished by the next.
_FINISHED = "sample/finished"
# The write was made before, or a visitor has since deleted or blocked something that it needs.
_OVERTAKEN = (
    StatusCode.ALREADY_EXISTS,
    StatusCode.FAILED_PRECONDITION,
    StatusCode.NOT_FOUND,
    StatusCode.PERMISSION_DENIED,
)


async def seed(client: AsyncClient) -> None:
    with unless(StatusCode.NOT_FOUND):
        await client.get_feed_info(_FINISHED)
        return
    follows = [(user, author) for user, authors in sample.FOLLOWS.items() for author in authors]
    await client.import_follows([*((fan, sample.CELEBRITY) for fan in sample.STARGAZERS), *follows])
    # An earlier release stored the conversation under other IDs, with a reply by the reader.
    by_reader = {item.post.post_id for item in (await client.get_profile_feed(sample.READER)).items}
    is_new = by_reader <= {post.post_id for post in sample.CONVERSATION}
    if is_new:
        await _post(client, sample.CONVERSATION)
    if await _create_group(client, sample.CLUB, pb.FEED_VISIBILITY_PRIVATE) or is_new:
        await _join(client, sample.CLUB, sample.TOPIC)
        await _post(client, sample.FROM_FEEDS)
    await _create_group(client, sample.MARKET, pb.FEED_VISIBILITY_PUBLIC)
    await _join(client, sample.MARKET)
    await _post(client, sample.HISTORY)
    await _name_everyone(client)
    with unless(*_OVERTAKEN):
        await client.create_feed(sample.STARGAZERS[-1], _FINISHED, pb.FEED_KIND_COLLECTION)


async def _create_group(
    client: AsyncClient, feed_id: str, visibility: "pb.FeedVisibility.ValueType"
) -> bool:
    """Says whether the group is new. Its first member owns it."""
    with unless(*_OVERTAKEN):
        owner = sample.MEMBERS[feed_id][0]
        await client.create_feed(owner, feed_id, pb.FEED_KIND_GROUP, visibility=visibility)
        return True
    return False


async def _join(client: AsyncClient, *feed_ids: str) -> None:
    for feed_id in feed_ids:
        for member in sample.MEMBERS[feed_id]:
            with unless(*_OVERTAKEN):
                await client.follow(member, feed_id=feed_id, approved=True)


async def _post(client: AsyncClient, posts: Iterable[sample.Post]) -> None:
    now = datetime.now(UTC)
    for post in posts:
        with unless(*_OVERTAKEN):
            await client.create_post(
                post.author,
                post.text,
                post_id=post.post_id,
                create_time=now - timedelta(minutes=post.minutes_ago),
                reply_to_post_id=post.replies_to,
                repost_of_post_id=post.reposts,
                feed_ids=[post.feed] if post.feed else [],
            )
            for reaction in post.reactions:
                user, _, kind = reaction.partition(":")
                await client.react(user, post.post_id, kind)


async def _name_everyone(client: AsyncClient) -> None:
    for user, profile in sample.ACCOUNTS.items():
        with unless(*_OVERTAKEN):
            if not (await client.get_user(user)).user.payload:
                await client.update_user(user, payload=_payload(profile))
    for feed_id, profile in sample.GROUPS.items():
        with unless(*_OVERTAKEN):
            feed = (await client.get_feed_info(feed_id)).feed
            if not feed.payload:
                await client.update_feed(feed.owner_id, feed_id, payload=_payload(profile))


def _payload(profile: sample.Profile) -> bytes:
    return json.dumps(profile._asdict()).encode()


@contextmanager
def unless(*codes: StatusCode) -> Iterator[None]:
    """Skips the rest of the block once a call fails with one of these codes."""
    try:
        yield
    except FanfoldError as error:
        if error.code not in codes:
            raise
