"""The named feeds that writes name. A feed changes only while its account's row is locked."""

from collections.abc import Collection
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from fanfold_server.infra.errors import FeedNotFound, NotTheOwner
from fanfold_server.infra.feed_ids import account_of
from fanfold_server.infra.postgres.database import Connection, queries

_SQL = queries(__file__)


class Kind(StrEnum):
    """These values are stored, as are PostPolicy's."""

    GROUP = "group"
    LIST = "list"
    COLLECTION = "collection"


class PostPolicy(StrEnum):
    MEMBERS = "members"
    OWNER = "owner"
    ANYONE = "anyone"


class Feed(NamedTuple):
    """A row of the view `named_feeds`."""

    number: int
    account_id: str
    feed_id: str
    # 0 for a topic.
    owner: int
    owner_id: str
    # None until it is created.
    kind: str | None
    private: bool
    post_policy: str
    payload: bytes
    create_time: datetime | None
    size: int
    deleted: bool

    def require_standing(self, field: str = "feed_id") -> None:
        if self.kind is None or self.deleted:
            raise FeedNotFound(field)

    def require_owner(self, user: int) -> None:
        self.require_standing()
        if user != self.owner:
            raise NotTheOwner


def unused_topic(feed_id: str) -> Feed:
    """How a topic reads before any write has named it."""
    return Feed(
        *(0, account_of(feed_id), feed_id, 0, "", Kind.GROUP),
        private=False,
        post_policy=PostPolicy.ANYONE,
        payload=b"",
        create_time=None,
        size=0,
        deleted=False,
    )


async def of(connection: Connection, account_ids: Collection[str]) -> dict[str, Feed]:
    """By account ID. Every feed that a write has named is there, created or not."""
    rows = await connection.fetch(_SQL["of"], list(account_ids)) if account_ids else []
    return {row["account_id"]: Feed(*row) for row in rows}


async def get(connection: Connection, feed_id: str) -> Feed | None:
    account_id = account_of(feed_id)
    return (await of(connection, [account_id])).get(account_id)
