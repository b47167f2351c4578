"""The changes of follows, requests to follow, blocks and mutes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from fanfold_server.events.changes import Change, Write
from fanfold_server.events.transaction import Transaction
from fanfold_server.events.types import FollowsChanged, HidesChanged
from fanfold_server.events.users import Account
from fanfold_server.events.versions import Thing
from fanfold_server.graph.graph import Graph
from fanfold_server.graph.history import Move, Standing, Step
from fanfold_server.graph.model import Hide, Pair
from fanfold_server.infra.errors import Blocked, FailedPrecondition, NotFound, UserDeleted

# A follow's stored outcome, if it led only to a request.
_REQUESTED = "requested"


@dataclass
class GraphChange(Change):
    target_id: str

    # The name in its fingerprint.
    name: ClassVar[str]
    # It is made by the account that is followed, and so changes the target's follow.
    is_by_followee: ClassVar[bool] = False

    @staticmethod
    async def apply(transaction: Transaction, writes: "Sequence[Write[GraphChange]]") -> None:
        graph = await _load(transaction, writes)
        for write in writes:
            change, target = write.change, transaction.accounts[write.change.target_id]
            pair, is_void = change.pair(transaction), write.user.deleted or target.deleted
            with write:
                if write.version is None and not write.earlier:
                    change.judge(transaction, graph, target)
                elif write.version is not None and not is_void:
                    change.replay(graph, pair, write.version)
                for event in graph.take_events():
                    write.emit(event)
                change.reply(write, Standing.NONE if is_void else graph.standing(pair))
        await graph.store()

    def content(self) -> tuple[object, ...]:
        return self.name, self.target_id

    def users(self) -> dict[str, bool]:
        # If every target were locked, all who follow a celebrity would wait for one row. With a
        # version, the lock keeps a late change of the target's privacy from missing this follow.
        return {self.user_id: True, self.target_id: self.is_by_followee or self.version is not None}

    def pair(self, transaction: Transaction) -> Pair:
        """The follower and the followee."""
        user, target = (transaction.accounts[it].number for it in (self.user_id, self.target_id))
        return (target, user) if self.is_by_followee else (user, target)

    def judge(self, transaction: Transaction, graph: Graph, target: Account) -> None:
        """Makes the change as things stand now, or refuses it."""

    def replay(self, graph: Graph, pair: Pair, version: int) -> None:
        """Makes the change as of its version."""

    def reply(self, write: "Write[GraphChange]", standing: Standing) -> None:
        write.confirm(FollowsChanged([self.target_id if self.is_by_followee else self.user_id]))


@dataclass
class StartFollow(GraphChange):
    """Its result is the Standing that it led to."""

    approved: bool
    name = "follow"

    def content(self) -> tuple[object, ...]:
        return self.name, self.approved, self.target_id

    def judge(self, transaction: Transaction, graph: Graph, target: Account) -> None:
        pair, most = self.pair(transaction), transaction.settings.max_follows
        if target.deleted:
            raise UserDeleted("target_id")
        if graph.has_block(pair):
            raise Blocked
        if (standing := graph.standing(pair)) == Standing.FOLLOWING:
            return
        if standing == Standing.NONE and graph.follow_count(pair[0]) >= most:
            message = f"a user can follow, or ask to follow, at most {most:,} accounts"
            raise FailedPrecondition("TOO_MANY_FOLLOWS", message)
        if target.private and not self.approved:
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
    name = "update"

    def content(self) -> tuple[object, ...]:
        return self.name, self.affinity, self.close_friend, self.target_id

    def judge(self, transaction: Transaction, graph: Graph, target: Account) -> None:
        if graph.standing(pair := self.pair(transaction)) != Standing.FOLLOWING:
            raise FailedPrecondition("NOT_FOLLOWING", "user_id does not follow target_id")
        graph.update_follow(pair, self.affinity, self.close_friend)
        transaction.keep_from_imports(pair[0], Thing.AFFINITY, pair[1])

    def replay(self, graph: Graph, pair: Pair, version: int) -> None:
        given = {Move.AFFINITY: self.affinity, Move.CLOSE_FRIEND: self.close_friend}
        graph.move(pair, [Step(version, move, it) for move, it in given.items() if it is not None])


@dataclass
class SetHidden(GraphChange):
    """Blocks or mutes the target, or lifts that."""

    kind: Hide
    is_hidden: bool

    def content(self) -> tuple[object, ...]:
        return self.kind if self.is_hidden else f"un{self.kind}", self.target_id

    def users(self) -> dict[str, bool]:
        return super().users() | ({self.target_id: True} if self.kind is Hide.BLOCK else {})

    def judge(self, transaction: Transaction, graph: Graph, target: Account) -> None:
        if self.is_hidden and target.deleted:
            raise UserDeleted("target_id")
        pair = self.pair(transaction)
        if graph.set_hidden(self.kind, pair, self.is_hidden) and self.kind is Hide.BLOCK:
            for follower, followee in self.kind.directions(pair):
                transaction.keep_from_imports(follower, Thing.FOLLOW, followee)
        if not self.is_hidden:
            transaction.keep_from_imports(pair[0], Thing(self.kind), pair[1])

    def replay(self, graph: Graph, pair: Pair, version: int) -> None:
        graph.set_hidden(self.kind, pair, self.is_hidden, version)

    def reply(self, write: Write[GraphChange], standing: Standing) -> None:
        directions = self.kind.directions((self.user_id, self.target_id))
        write.confirm(HidesChanged([reader for reader, _ in directions]))


async def _load(transaction: Transaction, writes: Sequence[Write[GraphChange]]) -> Graph:
    unlocked = {
        user_id for it in writes for user_id, is_locked in it.users.items() if not is_locked
    }
    await transaction.read_again(unlocked)
    accounts = {transaction.accounts[user_id] for write in writes for user_id in write.users}
    graph = Graph(transaction, {account.number: account.user_id for account in accounts})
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
    await graph.load(pairs)
    # Past the limit too, in case these writes end some follows first.
    await graph.load_counts(followers, transaction.settings.max_follows + len(writes))
    if versioned:
        await graph.load_histories(versioned, accounts)
        await transaction.versions.load(hides)
    return graph
