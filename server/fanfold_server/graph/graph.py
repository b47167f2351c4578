"""The part of the social graph that one transaction changes.

It is loaded for many pairs of users at once, changed in memory, and then stored at once. Live,
versioned and imported changes all go through it, so each of its rules is written here alone.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from fanfold_server.events.transaction import Transaction
from fanfold_server.events.types import Event, Followed, FollowsChanged, HidesChanged
from fanfold_server.events.users import Account
from fanfold_server.events.versions import NONE, Thing
from fanfold_server.graph import follows, hides, histories
from fanfold_server.graph.hides import FROM_NOW_ON, Period
from fanfold_server.graph.history import (
    PUBLIC,
    Move,
    Outcome,
    Privacy,
    Standing,
    Step,
    outcome,
    worth_keeping,
)
from fanfold_server.graph.model import Follow, Hide, Pair
from fanfold_server.graph.reports import Moved


class Graph:
    def __init__(
        self,
        transaction: Transaction,
        user_ids: Mapping[int, str],
        in_bulk: bool = False,
        is_import: bool = False,
    ) -> None:
        """`user_ids` is by number. In bulk it yields no events: the caller emits one for all."""
        self._connection, self._versions = transaction.connection, transaction.versions
        self.user_ids = user_ids
        self._in_bulk = in_bulk
        self._events: list[Event] = []
        # How each follow stood before the changes that `take_moves` has not given yet.
        self._before: dict[Pair, Follow | None] = {}
        self._is_import = is_import
        # Requests to follow are among these.
        self.follows: dict[Pair, Follow] = {}
        self._stored_follows: dict[Pair, Follow] = {}
        self._changed_follows: dict[Pair, None] = {}
        self._ended_follows: set[Pair] = set()
        self._follow_counts = Counter[int]()
        # With the time at which each ends, or None.
        self._hides: dict[tuple[int, int, Hide], int | None] = {}
        self._added_hides: dict[tuple[int, int, Hide], Period] = {}
        self._lifted_hides: set[tuple[int, int, Hide]] = set()
        self._steps: dict[Pair, list[Step]] = {}
        self._changed_steps: set[Pair] = set()
        self.privacy: dict[int, Privacy] = {}
        # The owner of each feed among the followees, who follows it without asking.
        self.owners: dict[int, int] = {}

    async def load(self, pairs: Collection[Pair]) -> None:
        """The follow of each pair, and the blocks and mutes between the two."""
        self._stored_follows, self._hides = await follows.of_pairs(self._connection, pairs)
        self.follows = dict(self._stored_follows)

    async def load_counts(self, followers: Collection[int], up_to: int) -> None:
        self._follow_counts.update(await follows.counts(self._connection, followers, up_to))

    async def load_histories(self, pairs: Collection[Pair], followees: Collection[Account]) -> None:
        """For the pairs that versioned changes will move."""
        self._steps = await histories.of_follows(self._connection, pairs)
        self.privacy = await histories.of_privacy(self._connection, followees)

    def standing(self, pair: Pair) -> Standing:
        return _standing(self.follows.get(pair))

    def follow_count(self, follower: int) -> int:
        """Requests count too, so that approving one never passes a limit."""
        return self._follow_counts[follower]

    def hides(self, kind: Hide, pair: Pair) -> bool:
        return (*pair, kind) in self._hides

    def end_of(self, kind: Hide, pair: Pair) -> int | None:
        """When a timed mute ends, in microseconds since 1970."""
        return self._hides.get((*pair, kind))

    def has_block(self, pair: Pair) -> bool:
        """In either direction."""
        return bool(self._hides) and any(self.hides(Hide.BLOCK, it) for it in (pair, pair[::-1]))

    def set_follow(self, pair: Pair, follow: Follow | None) -> None:
        if (old := self.follows.get(pair)) == follow:
            return
        self._changed_follows[pair] = None
        if old or not self._is_import:
            self._before.setdefault(pair, old)
        if follow:
            self.follows[pair] = follow
        else:
            del self.follows[pair]
        if old and not (follow and follow.requested == old.requested):
            self._ended_follows.add(pair)
        if self._in_bulk:
            return
        self._follow_counts[pair[0]] += bool(follow) - bool(old)
        if (old and not old.requested) or not follow or follow.requested:
            self._events.append(FollowsChanged([self.user_ids[pair[0]]]))
        else:
            self._backfill(pair)

    def set_standing(self, pair: Pair, standing: Standing) -> None:
        if standing != self.standing(pair):
            self.set_follow(pair, Follow(standing == Standing.REQUESTED) if standing else None)

    def update_follow(
        self,
        pair: Pair,
        affinity: float | None,
        close_friend: bool | None,
        hide_reposts: bool | None,
    ) -> None:
        self.set_follow(pair, self.follows[pair].updated(affinity, close_friend, hide_reposts))

    def move(self, pair: Pair, new_steps: Sequence[Step]) -> None:
        """Adds versioned steps to the follow's history, and makes it what they now come to."""
        steps, privacy = self._steps[pair], self._privacy_to(pair)
        if (found := self.standing(pair)) != outcome(steps, privacy).standing:
            latest = max((step.version for step in steps), default=NONE)
            steps = worth_keeping([*steps, Step(latest, Move.FOUND, found)])
        self._steps[pair] = worth_keeping([*new_steps, *steps])
        self._changed_steps.add(pair)
        self._bring_about(pair, outcome(steps, privacy), outcome(self._steps[pair], privacy))

    def judge_again(self, pair: Pair, old_privacy: Privacy) -> bool:
        """After a late change of the followee's privacy. Returns whether the follow has moved."""
        steps = self._steps[pair]
        before, after = outcome(steps, old_privacy), outcome(steps, self._privacy_to(pair))
        if has_moved := self.standing(pair) == before.standing != after.standing:
            self._bring_about(pair, before, after)
        return has_moved

    def set_hidden(
        self,
        kind: Hide,
        pair: Pair,
        is_hidden: bool,
        version: int | None = None,
        period: Period = FROM_NOW_ON,
    ) -> bool:
        """Returns whether that is a change. A block needs the follows of both directions loaded."""
        hide, directions = (*pair, kind), kind.directions(pair)
        is_change = is_hidden != self.hides(kind, pair)
        # A mute's end may move too.
        is_change |= is_hidden and self._hides.get(hide) != period.end
        if version is not None:
            is_change &= self._versions.claim(pair[0], Thing(kind), pair[1], version)

        # A block ends the follows between the two.
        for direction in directions if kind is Hide.BLOCK else ():
            if version is None and is_change:
                # So does lifting it, since an import that raced with it may have left a follow.
                self.set_follow(direction, None)
            elif version is not None and is_hidden:
                # It cancels any follow with a lower version, even if it has since been lifted.
                self.move(direction, [Step(version, Move.END)])

        if not is_change:
            return False
        if was_hidden := hide in self._hides:
            del self._hides[hide]
            self._added_hides.pop(hide, None)
            self._lifted_hides.add(hide)
        if is_hidden:
            self._hides[hide], self._added_hides[hide] = period.end, period
        if not self._in_bulk:
            self._events.append(HidesChanged([self.user_ids[reader] for reader, _ in directions]))
            # A timeline that was built while the followee was hidden lacks their posts.
            for direction in directions if was_hidden else ():
                self._backfill(direction)
        return True

    def take_events(self) -> list[Event]:
        """Those of the changes since the last call."""
        events, self._events = self._events, []
        return events

    def take_moves(self) -> list[Moved]:
        """The follows that have changed since the last call, but for those that an import added."""
        before, self._before = self._before, {}
        return [
            Moved(pair, _standing(old), self.standing(pair))
            for pair, old in before.items()
            if old != self.follows.get(pair)
        ]

    async def store(self) -> None:
        connection, stored = self._connection, self._stored_follows
        ended = self._ended_follows & stored.keys()
        added, updated = dict[Pair, Follow](), dict[Pair, Follow]()
        for pair in self._changed_follows:
            if follow := self.follows.get(pair):
                (updated if pair in stored and pair not in ended else added)[pair] = follow
        await follows.delete(connection, ended)
        await follows.insert(connection, added, self.user_ids)
        await follows.update(connection, updated)
        await hides.delete(connection, self._lifted_hides)
        await hides.insert(connection, self._added_hides)
        await histories.store_follows(
            connection, {pair: self._steps[pair] for pair in self._changed_steps}
        )

    def _privacy_to(self, pair: Pair) -> Privacy:
        return PUBLIC if self.owners.get(pair[1]) == pair[0] else self.privacy[pair[1]]

    def _bring_about(self, pair: Pair, before: Outcome, after: Outcome) -> None:
        if after != before:
            self.set_standing(pair, after.standing)
            if after.standing == Standing.FOLLOWING:
                self.update_follow(pair, *after[1:])

    def _backfill(self, pair: Pair) -> None:
        if self.standing(pair) == Standing.FOLLOWING:
            self._events.append(Followed(self.user_ids[pair[0]], pair[1]))


def _standing(follow: Follow | None) -> Standing:
    if follow is None:
        return Standing.NONE
    return Standing.REQUESTED if follow.requested else Standing.FOLLOWING
