"""The changes of follows, requests to follow, blocks and mutes.

A feed is followed and muted through its account, and a list follows its authors.
"""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

from fanfold.v1 import admin_pb2 as pb
from fanfold_server.events import feeds
from fanfold_server.events.changes import Change, Write
from fanfold_server.events.feeds import Feed, Kind
from fanfold_server.events.reports import LogEvent
from fanfold_server.events.transaction import Transaction
from fanfold_server.events.types import FollowsChanged, HidesChanged
from fanfold_server.events.users import Account
from fanfold_server.events.versions import Thing
from fanfold_server.graph.graph import Graph
from fanfold_server.graph.hides import Period
from fanfold_server.graph.history import Move, Standing, Step
from fanfold_server.graph.model import Hide, Pair
from fanfold_server.graph.reports import event_about
from fanfold_server.infra.errors import (
    Blocked,
    FailedPrecondition,
    NotFound,
    UserDeleted,
    WrongKindOfFeed,
)
from fanfold_server.infra.feed_ids import feed_of
from fanfold_server.infra.limits import require_in_future

# A follow's stored outcome, if it led only to a request.
_REQUESTED = "requested"
_HIDE_EVENTS = {
    (Hide.BLOCK, True): pb.EVENT_TYPE_BLOCKED,
    (Hide.BLOCK, False): pb.EVENT_TYPE_UNBLOCKED,
    (Hide.MUTE, True): pb.EVENT_TYPE_MUTED,
    (Hide.MUTE, False): pb.EVENT_TYPE_UNMUTED,
}


@dataclass
class GraphChange(Change):
    target_id: str
    _: KW_ONLY
    # The account of the feed that the user acts for, as its owner. Otherwise empty.
    as_feed: str = ""

    # The name in its fingerprint.
    name: ClassVar[str]
    # It is made by the account that is followed, and so changes the target's follow.
    is_by_followee: ClassVar[bool] = False

    @staticmethod
    async def apply(transaction: Transaction, writes: "Sequence[Write[GraphChange]]") -> None:
        unlocked = {it for write in writes for it, locks in write.users.items() if not locks}
        await transaction.read_again(unlocked)
        accounts = {account_id for write in writes for account_id in write.users}
        named = await feeds.of(transaction.connection, list(filter(feed_of, accounts)))
        graph = await _load(transaction, writes, named)
        for write in writes:
            change, target = write.change, transaction.accounts[write.change.target_id]
            pair = change.pair(transaction)
            is_void = transaction.accounts[change.actor_id].deleted or target.deleted
            with write:
                if write.version is None and not write.earlier:
                    change.check_feeds(graph, write.user, named)
                    change.judge(transaction, graph, target)
                elif write.version is not None and not is_void:
                    change.replay(graph, pair, write.version)
                for event in graph.take_events():
                    write.emit(event)
                change.report(write, graph)
                change.reply(write, Standing.NONE if is_void else graph.standing(pair))
        await graph.store()

    @property
    def actor_id(self) -> str:
        return self.as_feed or self.user_id

    def content(self) -> tuple[object, ...]:
        return self.name, self.target_id, *filter(None, [self.as_feed])

    def users(self) -> dict[str, bool]:
        # If every target were locked, all who follow a celebrity would wait for one row. With a
        # version, the lock keeps a late change of the target's privacy from missing this follow.
        locks_target = self.is_by_followee or self.version is not None
        return {self.target_id: locks_target, self.user_id: True, self.actor_id: True}

    def pair(self, transaction: Transaction) -> Pair:
        """The follower and the followee."""
        user, target = (transaction.accounts[it].number for it in (self.actor_id, self.target_id))
        return (target, user) if self.is_by_followee else (user, target)

    def check_feeds(self, graph: Graph, user: Account, named: Mapping[str, Feed]) -> None:
        if self.as_feed:
            named[self.as_feed].require_owner(user.number)
        elif self.target_id in named:
            named[self.target_id].require_standing()

    def judge(self, transaction: Transaction, graph: Graph, target: Account) -> None:
        """Makes the change as things stand now, or refuses it."""

    def replay(self, graph: Graph, pair: Pair, version: int) -> None:
        """Makes the change as of its version."""

    def report(self, write: "Write[GraphChange]", graph: Graph) -> None:
        for moved in graph.take_moves():
            follower_id, followee_id = map(graph.user_ids.__getitem__, moved.pair)
            if self.is_by_followee and (kind := moved.answer()):
                write.log(LogEvent(kind, self.user_id, follower_id, feed_id=feed_of(self.as_feed)))
            else:
                write.log(moved.event(follower_id, followee_id))
            write.acts += moved.acts(followee_id, self.is_by_followee)

    def reply(self, write: "Write[GraphChange]", standing: Standing) -> None:
        write.confirm(FollowsChanged([self.target_id if self.is_by_followee else self.actor_id]))


@dataclass
class StartFollow(GraphChange):
    """Its result is the Standing that it led to."""

    approved: bool
    name = "follow"

    def content(self) -> tuple[object, ...]:
        return self.name, self.approved, self.target_id

    def check_feeds(self, graph: Graph, user: Account, named: Mapping[str, Feed]) -> None:
        """A group's owner keeps a user out by blocking them, but not the other way round."""
        super().check_feeds(graph, user, named)
        if feed := named.get(self.target_id):
            pair = feed.owner, user.number
            if graph.hides(Hide.BLOCK, pair) if feed.kind == Kind.GROUP else graph.has_block(pair):
                raise Blocked("the feed's owner")

    def judge(self, transaction: Transaction, graph: Graph, target: Account) -> None:
        pair, most = self.pair(transaction), transaction.settings.max_follows
        if target.deleted:
            raise UserDeleted("target_id")
        if graph.has_block(pair):
            raise Blocked
        is_owner = graph.owners.get(target.number) == pair[0]
        if (standing := graph.standing(pair)) == Standing.FOLLOWING:
            return
        if standing == Standing.NONE and graph.follow_count(pair[0]) >= most:
            message = f"a user can follow, or ask to follow, at most {most:,} accounts and feeds"
            raise FailedPrecondition("TOO_MANY_FOLLOWS", message)
        if target.private and not (self.approved or is_owner):
            graph.set_standing(pair, Standing.REQUESTED)
            return
        graph.set_standing(pair, Standing.FOLLOWING)
        if target.private or standing == Standing.REQUESTED:
            transaction.keep_from_imports(pair[0], Thing.FOLLOW, pair[1])

    def replay(self, graph: Graph, pair: Pair, version: int) -> None:
        graph.move(pair, [Step(version, Move.GRANT if self.approved else Move.ASK)])

    def reply(self, write: Write[GraphChange], standing: Standing) -> None:
        super().reply(write, standing)
        if write.earlier:
            was_request = write.earlier.outcome == _REQUESTED
            standing = Standing.REQUESTED if was_request else Standing.FOLLOWING
        write.result = standing
        write.outcome = _REQUESTED if standing == Standing.REQUESTED else None


class Unfollow(GraphChange):
    name = "unfollow"

    def judge(self, transaction: Transaction, graph: Graph, target: Account) -> None:
        graph.set_standing(pair := self.pair(transaction), Standing.NONE)
        transaction.keep_from_imports(pair[0], Thing.FOLLOW, pair[1])

    def replay(self, graph: Graph, pair: Pair, version: int) -> None:
        graph.move(pair, [Step(version, Move.END)])


class RemoveFollower(Unfollow):
    name, is_by_followee = "remove", True


class ApproveRequest(GraphChange):
    name, is_by_followee = "approve", True

    def judge(self, transaction: Transaction, graph: Graph, target: Account) -> None:
        if target.deleted or graph.standing(pair := self.pair(transaction)) == Standing.NONE:
            raise NotFound("REQUEST_NOT_FOUND", "target_id has not asked to follow")
        graph.set_standing(pair, Standing.FOLLOWING)
        transaction.keep_from_imports(pair[0], Thing.FOLLOW, pair[1])

    def replay(self, graph: Graph, pair: Pair, version: int) -> None:
        graph.move(pair, [Step(version, Move.GRANT)])


class RejectRequest(GraphChange):
    name, is_by_followee = "reject", True

    def judge(self, transaction: Transaction, graph: Graph, target: Account) -> None:
        if graph.standing(pair := self.pair(transaction)) != Standing.FOLLOWING:
            graph.set_standing(pair, Standing.NONE)
            transaction.keep_from_imports(pair[0], Thing.FOLLOW, pair[1])

    def replay(self, graph: Graph, pair: Pair, version: int) -> None:
        graph.move(pair, [Step(version, Move.REJECT)])

    def reply(self, write: Write[GraphChange], standing: Standing) -> None:
        # Requests are not cached. With a version, it can also end the follow that one led to.
        if self.version is not None:
            super().reply(write, standing)


@dataclass
class UpdateFollow(GraphChange):
    # None leaves a value as it is.
    affinity: float | None
    close_friend: bool | None
    hide_reposts: bool | None = None
    name = "update"

    def content(self) -> tuple[object, ...]:
        reposts = () if self.hide_reposts is None else (self.hide_reposts,)
        return self.name, self.affinity, self.close_friend, self.target_id, *reposts

    def judge(self, transaction: Transaction, graph: Graph, target: Account) -> None:
        if graph.standing(pair := self.pair(transaction)) != Standing.FOLLOWING:
            raise FailedPrecondition("NOT_FOLLOWING", "user_id does not follow target_id")
        graph.update_follow(pair, self.affinity, self.close_friend, self.hide_reposts)
        transaction.keep_from_imports(pair[0], Thing.AFFINITY, pair[1])

    def replay(self, graph: Graph, pair: Pair, version: int) -> None:
        given = {
            Move.AFFINITY: self.affinity,
            Move.CLOSE_FRIEND: self.close_friend,
            Move.HIDE_REPOSTS: self.hide_reposts,
        }
        graph.move(pair, [Step(version, move, it) for move, it in given.items() if it is not None])


@dataclass
class SetHidden(GraphChange):
    """Blocks or mutes the target, or lifts that."""

    kind: Hide
    is_hidden: bool
    # When a timed mute ends, in microseconds since 1970.
    ends: int | None = None

    def content(self) -> tuple[object, ...]:
        name = self.kind if self.is_hidden else f"un{self.kind}"
        return name, self.target_id, *filter(None, [self.ends])

    def users(self) -> dict[str, bool]:
        return super().users() | ({self.target_id: True} if self.kind is Hide.BLOCK else {})

    def judge(self, transaction: Transaction, graph: Graph, target: Account) -> None:
        if self.is_hidden and target.deleted:
            raise UserDeleted("target_id")
        pair = self.pair(transaction)
        require_in_future(self.ends)
        was_hidden = graph.hides(self.kind, pair)
        is_change = graph.set_hidden(self.kind, pair, self.is_hidden, period=Period(end=self.ends))
        if is_change and self.kind is Hide.BLOCK:
            for follower, followee in self.kind.directions(pair):
                transaction.keep_from_imports(follower, Thing.FOLLOW, followee)
        if not self.is_hidden or (is_change and was_hidden):
            transaction.keep_from_imports(pair[0], Thing(self.kind), pair[1])

    def replay(self, graph: Graph, pair: Pair, version: int) -> None:
        graph.set_hidden(self.kind, pair, self.is_hidden, version, Period(end=self.ends))

    def report(self, write: Write[GraphChange], graph: Graph) -> None:
        """A block stands for the follows that it ends, unless it has lost to a higher version."""
        if not any(isinstance(event, HidesChanged) for event in write.events):
            super().report(write, graph)
            return
        kind = _HIDE_EVENTS[self.kind, self.is_hidden]
        write.log(event_about(kind, self.user_id, self.target_id))
        write.acts += [act for moved in graph.take_moves() for act in moved.acts_undone()]

    def reply(self, write: Write[GraphChange], standing: Standing) -> None:
        directions = self.kind.directions((self.user_id, self.target_id))
        write.confirm(HidesChanged([reader for reader, _ in directions]))


@dataclass
class SetListed(GraphChange):
    """Adds the target to the list `as_feed`, or removes them."""

    is_listed: bool

    def content(self) -> tuple[object, ...]:
        return "list", self.is_listed, self.target_id, self.as_feed

    def check_feeds(self, graph: Graph, user: Account, named: Mapping[str, Feed]) -> None:
        super().check_feeds(graph, user, named)
        if named[self.as_feed].kind != Kind.LIST:
            raise WrongKindOfFeed("feed_id", "list, to take an author_id")

    def with_owner(self, transaction: Transaction) -> Pair:
        return transaction.accounts[self.user_id].number, self.pair(transaction)[1]

    def judge(self, transaction: Transaction, graph: Graph, target: Account) -> None:
        pair, most = self.pair(transaction), transaction.settings.max_list_authors
        if not self.is_listed:
            transaction.keep_from_imports(pair[0], Thing.FOLLOW, pair[1])
        elif target.deleted:
            raise UserDeleted("author_id")
        elif graph.has_block(self.with_owner(transaction)):
            raise Blocked("author_id")
        elif graph.standing(pair) == Standing.NONE and graph.follow_count(pair[0]) >= most:
            raise FailedPrecondition("FEED_IS_FULL", f"a list can have at most {most:,} authors")
        graph.set_standing(pair, Standing.FOLLOWING if self.is_listed else Standing.NONE)

    def replay(self, graph: Graph, pair: Pair, version: int) -> None:
        graph.move(pair, [Step(version, Move.GRANT if self.is_listed else Move.END)])

    def report(self, write: Write[GraphChange], graph: Graph) -> None:
        """A list may be private, so its authors are not notified."""
        for moved in graph.take_moves():
            kind = pb.EVENT_TYPE_ADDED_TO_FEED if moved.new else pb.EVENT_TYPE_REMOVED_FROM_FEED
            write.log(LogEvent(kind, self.user_id, self.target_id, feed_id=feed_of(self.as_feed)))


async def _load(
    transaction: Transaction, writes: Sequence[Write[GraphChange]], named: Mapping[str, Feed]
) -> Graph:
    accounts = {transaction.accounts[user_id] for write in writes for user_id in write.users}
    graph = Graph(transaction, {account.number: account.user_id for account in accounts})
    graph.owners = {feed.number: feed.owner for feed in named.values()}
    pairs, versioned, hides, followers = set[Pair](), set[Pair](), [], set()
    for change in (write.change for write in writes):
        directions = [pair := change.pair(transaction)]
        if isinstance(change, SetHidden):
            directions = change.kind.directions(pair)
        pairs.update(directions)
        if change.version is not None:
            versioned.update(directions)
            if isinstance(change, SetHidden):
                hides.append((pair[0], Thing(change.kind), pair[1]))
        elif isinstance(change, StartFollow):
            followers.add(pair[0])
            if owner := graph.owners.get(pair[1]):
                pairs.add((pair[0], owner))
        elif isinstance(change, SetListed):
            followers.add(pair[0])
            pairs.add(change.with_owner(transaction))
    await graph.load(pairs)
    # Past the limit too, in case these writes end some follows first.
    most = max(transaction.settings.max_follows, transaction.settings.max_list_authors)
    await graph.load_counts(followers, most + len(writes))
    if versioned:
        await graph.load_histories(versioned, accounts)
        await transaction.versions.load(hides)
    return graph
