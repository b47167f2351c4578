"""What a screen shows of a user: their payload and their counts."""

from collections.abc import Collection
from typing import NamedTuple

from fanfold.v1 import feed_pb2 as pb
from fanfold_server.events.users import Account
from fanfold_server.infra.postgres.database import Connection, queries

_SQL = queries(__file__)


class Profile(NamedTuple):
    account: Account
    payload: bytes
    # Of followers, follows and posts.
    counts: tuple[int, int, int]
    # As the page builder's moderation.pxd describes it.
    moderation: int


async def stored(connection: Connection, user_ids: Collection[str]) -> dict[str, Profile]:
    rows = await connection.fetch(_SQL["stored"], list(user_ids)) if user_ids else []
    return {row["user_id"]: Profile(Account(*row[:5]), *row[5:]) for row in rows}


def account_message(account: Account) -> pb.User:
    """What even a hidden user shows."""
    _, user_id, private, deleted, erased = account
    return pb.User(user_id=user_id, private=private and not erased, deleted=deleted, erased=erased)


def user_message(profile: Profile) -> pb.User:
    message = account_message(profile.account)
    if not profile.account.deleted:
        followers, follows, posts = profile.counts
        message.payload = profile.payload
        message.counts.CopyFrom(pb.UserCounts(followers=followers, follows=follows, posts=posts))
    return message
