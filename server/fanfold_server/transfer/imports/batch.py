"""What the imports of every kind share.

An import takes its locks in the order that live writes do, each kind in one sorted statement, so
that the two cannot deadlock: new users by ID, users by number, posts by position, the pull set.

Each record is judged against what the records before it left, so the result is the same however
they are cut into batches.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from fanfold_server.events import feeds, live_writes, versions
from fanfold_server.events.changes import Write
from fanfold_server.events.feeds import Feed
from fanfold_server.events.live_writes import Pair
from fanfold_server.events.transaction import Transaction
from fanfold_server.events.versions import Thing
from fanfold_server.infra.errors import FeedDeleted, FeedNotFound, UserDeleted
from fanfold_server.infra.feed_ids import feed_of, is_topic
from fanfold_server.transfer.imports import progress as import_progress
from fanfold_server.transfer.imports import store as imports
from fanfold_server.transfer.records import FollowRecord, HideRecord, ImportOptions, Tally

Record = TypeVar("Record")
Relation = TypeVar("Relation", FollowRecord, HideRecord)


@dataclass(frozen=True)
class LiveWrites:
    """What live writes have done to some things of one kind."""

    # Those that have a `source_version`, and so are left to the change log.
    versioned: Collection[Pair] = ()
    # When the others were last written.
    microseconds: Mapping[Pair, int] = field(default_factory=dict)

    def came_after(self, pair: Pair, microseconds: int | None) -> bool:
        """A record with no time counts as older than any write."""
        return self.microseconds.get(pair, -1) >= (microseconds or 0)


class Batch:
    def __init__(self, transaction: Transaction, write: Write[Any], options: ImportOptions) -> None:
        self.transaction = transaction
        self.connection = transaction.connection
        self.settings = transaction.settings
        self.write = write
        self.options = options
        self.tally = Tally()

    async def feeds_among(self, account_ids: Mapping[int, str]) -> dict[str, Feed]:
        """The feeds among the records' accounts, topics aside, by account ID.

        It refuses the records that name an unknown or a deleted feed. Those must go no further,
        since storing a feed's account would let a later owner of its ID inherit its followers.
        """
        named = {
            at: account_id
            for at, account_id in account_ids.items()
            if (feed_id := feed_of(account_id)) and not is_topic(feed_id)
        }
        found = await feeds.of(self.connection, set(named.values()))
        for at, account_id in named.items():
            if account_id not in found:
                self.tally.refuse(at, FeedNotFound())
            elif found[account_id].deleted:
                self.tally.refuse(at, FeedDeleted())
        return found

    def not_refused(self, records: Mapping[int, Record]) -> Mapping[int, Record]:
        refused = self.tally.refused
        return {at: it for at, it in records.items() if at not in refused} if refused else records

    async def pairs(self, records: Mapping[int, Relation]) -> dict[int, Pair]:
        """Each record's two accounts as numbers. One that names a deleted user is refused."""
        await self.feeds_among({at: record.target_id for at, record in records.items()})
        records = self.not_refused(records)
        named = {it.user_id for it in records.values()} | {it.target_id for it in records.values()}
        numbers = await imports.ensure_users(self.connection, named)
        pairs = {at: (numbers[it.user_id], numbers[it.target_id]) for at, it in records.items()}
        if min(numbers.values(), default=0) < 0:
            for at in [at for at, pair in pairs.items() if min(pair) < 0]:
                user, _ = pairs.pop(at)
                self.tally.refuse(at, UserDeleted("user_id" if user < 0 else "target_id"))
        return pairs

    async def actors(self, user_ids: Mapping[int, str]) -> dict[int, int]:
        """Locks each record's user, and returns their numbers. A deleted user's is refused."""
        numbers = await imports.ensure_users(self.connection, set(user_ids.values()))
        await imports.lock_users(self.connection, [it for it in numbers.values() if it > 0])
        actors = {}
        for at, user_id in user_ids.items():
            if numbers[user_id] < 0:
                self.tally.refuse(at, UserDeleted("user_id"))
            else:
                actors[at] = numbers[user_id]
        return actors

    async def live_writes(self, thing: Thing, pairs: Collection[Pair]) -> LiveWrites:
        """None, for an import that overwrites. The owners must be locked."""
        if self.options.overwrite:
            return LiveWrites()
        in_use = await self.in_use()
        return LiveWrites(
            await versions.versioned(self.connection, thing, pairs) if in_use.versions else (),
            await live_writes.times(self.connection, thing, pairs) if in_use.live_writes else {},
        )

    async def in_use(self) -> imports.InUse:
        return await imports.in_use(self.connection, self.options.import_id)

    async def restricted(self, thing: Thing, pairs: Collection[Pair]) -> set[Pair]:
        """Those that this import's earlier batches gave as private, as a request or as deleted."""
        if not (await self.in_use()).restrictions:
            return set()
        return await import_progress.restricted(
            self.connection, self.options.import_id, thing, pairs
        )

    async def restrict(self, thing: Thing, pairs: Collection[Pair]) -> None:
        await import_progress.restrict(self.connection, self.options.import_id, thing, pairs)
