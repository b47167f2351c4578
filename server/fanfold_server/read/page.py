"""Fills one page: merge, filter, hydrate, and go round again to replace what was dropped."""

import asyncio
from collections.abc import Collection, Container, Sequence
from functools import cache
from typing import Protocol

from fanfold.v1 import feed_pb2
from fanfold_hotpath.merge import merge
from fanfold_server import metrics
from fanfold_server.cache import reaction_lists
from fanfold_server.cache.cards import TOMBSTONE, Card
from fanfold_server.errors import PostUnavailable, Unavailable
from fanfold_server.model import ENTRY, OWN_FLAG
from fanfold_server.read import items
from fanfold_server.read.screen import HIDDEN, Screen
from fanfold_server.sync.caches import Caches

# The work budget: a page that is still short after this many rounds is returned as it is.
_MAX_ROUNDS = 20
_MAX_CANDIDATES_PER_ROUND = 1_000


class Sources(Protocol):
    runs: list[bytes]

    async def deepen(self, below: int, since: int, count: int) -> None:
        """Replaces the runs with ones that reach under `below`, where a floor stopped these."""


class Page:
    def __init__(
        self,
        size: int,
        caches: Caches,
        screen: Screen,
        skip: Collection[int] = (),
        reposted: Sequence[int] = (),
    ) -> None:
        """`skip` holds the positions already delivered, and `reposted` those shown as reposts."""
        self._size = size
        self._caches = caches
        self._screen = screen
        self._skip = skip
        self._rounds = 0
        self._caught_up = range(0)
        self._reactions_are_unknown = False
        # Entries that were passed over, for any reason.
        self._dropped = 0
        self.positions: list[int] = []
        self.cards: list[Card] = []
        # The posts shown as reposts, in order, with who reposted each. No other copy shows.
        self.reposters: dict[int, list[str]] = {original: [] for original in reposted}
        self.hydrated = False
        # The last fill read its sources to the end.
        self.ran_out = False
        # Some were unfollowed or deleted, which a source that is built again would leave out.
        self.met_dead_entries = False
        # What stopped the page early, if something could not be read.
        self.failure: Unavailable | None = None

    async def fill(self, sources: Sources, below: int, since: int, catch_up: bool = False) -> int:
        """Adds posts from under `below` down to `since`, and returns the position reached."""
        first = len(self.positions)
        try:
            while below > since and self.is_open():
                wanted = self._next_round()
                positions, entries, reached = self._candidates(sources.runs, below, since, wanted)
                if positions:
                    below = await self.take(positions, entries) or reached
                    if self._screen.is_closed:
                        below = since
                elif reached < below:
                    below = reached
                else:
                    # The kernel drops some entries without a count, so each round asks for more.
                    count = min(wanted << (self._rounds - 1), _MAX_CANDIDATES_PER_ROUND)
                    await sources.deepen(below, since, count + len(self._skip))
        except Unavailable as error:
            self.failure = error
        if catch_up:
            self._caught_up = range(first, len(self.positions))
        self.ran_out = below <= since
        return below

    async def take(self, positions: list[int], entries: bytes = b"") -> int | None:
        """Hydrates candidates onto the page. If it stops short of the last, says where."""
        cards = await self._screened(positions, entries)
        reposters, collapses = self.reposters, self._screen.checks_follows
        room = self._size - len(self.positions)
        for position, card in zip(positions, cards, strict=True):
            if card is TOMBSTONE:
                self._drop_dead("deleted")
            elif card is HIDDEN:
                self._drop("hidden")
            elif card is not None and card.subject in reposters:
                self._drop("already_reposted")
                if card.is_repost:
                    reposters[card.subject].append(card.author_id)
            elif not room:
                return position + 1
            elif card is None:
                self.failure = PostUnavailable()
                return position + 1
            else:
                room -= 1
                self.positions.append(position)
                self.cards.append(card)
                if card.is_repost and collapses:
                    reposters[card.subject] = [card.author_id]
        return None

    async def join_items(
        self, reactions_head: bytes | None = None, notes: Sequence[bytes] = ()
    ) -> bytes:
        """The reply's `items`. If something stopped the page before its first, that is raised."""
        if self.failure and not self.positions:
            raise self.failure
        reactions, user_id = {}, self._screen.viewer.user_id
        if user_id and self.cards and reactions_head != reaction_lists.NONE:
            subjects = [card.subject for card in self.cards]
            try:
                reactions = await self._caches.reactions.to(user_id, subjects, reactions_head)
            except Unavailable:
                self._reactions_are_unknown = True
        return items.join(
            self.cards, self._screen.originals, self.reposters, reactions, self._caught_up, notes
        )

    def degraded(self) -> list[feed_pb2.DegradedReason.ValueType]:
        reasons = [feed_pb2.DEGRADED_REASON_PAGE_CUT_SHORT] if self.failure else []
        if self._reactions_are_unknown:
            reasons.append(feed_pb2.DEGRADED_REASON_REACTIONS_UNKNOWN)
        return reasons

    def is_open(self) -> bool:
        return len(self.positions) < self._size and self._rounds < _MAX_ROUNDS and not self.failure

    def _next_round(self) -> int:
        """How many candidates to take. The more that was dropped, the more is likely to be."""
        self._rounds += 1
        room = self._size - len(self.positions)
        return min(room + 3 * self._dropped, _MAX_CANDIDATES_PER_ROUND)

    async def _screened(self, positions: list[int], entries: bytes) -> list[Card | None]:
        self.hydrated = True
        cards = await self._hydrate(positions, entries)
        await self._screen.sift(cards)
        return cards

    def _candidates(
        self, runs: list[bytes], below: int, since: int, wanted: int
    ) -> tuple[list[int], bytes, int]:
        """Everything that can be decided without fetching a post."""
        viewer, skip = self._screen.viewer, self._skip
        exact, bloom = (viewer.exact, viewer.bloom) if self._screen.checks_follows else (None, None)
        # The kernel cannot ask a filter. A few spare entries cover its refusals, and save a round.
        spare = len(skip) + (0 if bloom is None else wanted // 4 + 1)
        positions, entries, reached, unfollowed = merge(
            runs, below, since, wanted + spare, exact, viewer.number
        )
        if unfollowed:
            self._drop_dead("unfollowed", unfollowed)
        if bloom is None and not skip:
            return positions, entries, reached

        maybe_followed = cache(lambda author: bloom is None or author in bloom)
        kept_positions: list[int] = []
        kept = bytearray()
        for position, author, flags in ENTRY.iter_unpack(entries):
            if position in skip:
                continue
            if not (flags & OWN_FLAG or maybe_followed(author)):
                self._drop_dead("unfollowed")
            elif (answers := flags >> 1) not in (0, viewer.number) and not maybe_followed(answers):
                self._drop("hidden")
            elif len(kept_positions) == wanted:
                return kept_positions, bytes(kept), position + 1
            else:
                kept_positions.append(position)
                kept += ENTRY.pack(position, author, flags)
        return kept_positions, bytes(kept), reached

    async def _hydrate(self, positions: list[int], entries: bytes) -> list[Card | None]:
        """The posts, less the Bloom filter's false positives, which the same round trip finds."""
        hydration, viewer = self._caches.posts.hydrate(positions), self._screen.viewer
        if viewer.bloom is None or not self._screen.checks_follows:
            return await hydration
        named = [
            (0, 0) if flags & OWN_FLAG else (author, flags >> 1)
            for _, author, flags in ENTRY.iter_unpack(entries)
        ]
        maybes = {author for pair in named for author in pair} - {0, viewer.number}
        cards, followed = await asyncio.gather(
            hydration, self._caches.viewers.confirm(viewer.user_id, list(maybes))
        )
        return _without(cards, named, strangers=maybes - followed)

    def _drop(self, reason: str, count: int = 1) -> None:
        self._dropped += count
        metrics.DROPS[reason,] += count

    def _drop_dead(self, reason: str, count: int = 1) -> None:
        self._drop(reason, count)
        self.met_dead_entries = True


def _without(
    cards: list[Card | None], named: list[tuple[int, int]], strangers: Container[int]
) -> list[Card | None]:
    """`named` has each card's author, and whom it answers."""
    return [
        TOMBSTONE if author in strangers else HIDDEN if answers in strangers else card
        for card, (author, answers) in zip(cards, named, strict=True)
    ]
