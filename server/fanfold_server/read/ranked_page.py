"""A page that takes its entries in a given order, and can screen some ahead of that."""

from collections.abc import Collection, Sequence
from itertools import filterfalse
from typing import NamedTuple

from fanfold_server.cache.cards import Card
from fanfold_server.errors import PostUnavailable, Unavailable
from fanfold_server.model import ENTRY, FLOOR, TOP
from fanfold_server.read.page import Page, Sources
from fanfold_server.read.screen import HIDDEN, Screen
from fanfold_server.sync.caches import Caches

# Enough to go through a window, a wider one and the archive.
_MAX_LOOKS = 8


class Screened(NamedTuple):
    position: int
    entry: bytes
    card: Card
    # The card itself or, for a repost, its original.
    subject: Card


def split(entries: bytes) -> list[bytes]:
    return [entries[at : at + ENTRY.size] for at in range(0, len(entries), ENTRY.size)]


def positions_in(entries: bytes) -> list[int]:
    return [position for position, _, _ in ENTRY.iter_unpack(entries)]


def index_in(entries: bytes, position: int) -> int | None:
    at, wanted = -1, FLOOR.pack(position)
    while (at := entries.find(wanted, at + 1)) >= 0:
        if at % ENTRY.size == 0:
            return at // ENTRY.size
    return None


class RankedPage(Page):
    def __init__(
        self,
        size: int,
        caches: Caches,
        screen: Screen,
        skip: Collection[int],
        reposted: Sequence[int],
    ) -> None:
        super().__init__(size, caches, screen, skip, reposted)
        self._order = b""
        self._taken_early: Collection[int] = ()

    def candidates(
        self, runs: list[bytes], below: int, since: int, count: int
    ) -> tuple[bytes, int]:
        """The newest entries that need no post to pass, and the position reached."""
        _, entries, reached = self._candidates(runs, below, since, count)
        self._dropped = 0
        return entries, reached

    async def first_candidates(self, sources: Sources, since: int, count: int) -> tuple[bytes, int]:
        """As `candidates`, but it looks further down while they are too few for a page."""
        found, below = b"", TOP
        for _ in range(_MAX_LOOKS):
            wanted = count - len(found) // ENTRY.size
            entries, reached = self.candidates(sources.runs, below, since, wanted)
            found += entries
            is_stuck, below = reached >= below, min(reached, below)
            if below <= since or len(found) >= self._size * ENTRY.size:
                break
            if is_stuck:
                await sources.deepen(below, since, wanted + len(self._skip))
        return found, below

    async def screen_ahead(self, entries: bytes) -> list[Screened]:
        """Those that the reader may see. None is put on the page."""
        positions, originals = positions_in(entries), self._screen.originals
        cards = await self._screened(positions, entries)
        if None in cards:
            raise PostUnavailable()
        return [
            Screened(position, entry, card, originals[card.original] if card.is_repost else card)
            for position, entry, card in zip(positions, split(entries), cards, strict=True)
            if card and card.author
        ]

    async def fill_in_order(self, order: bytes, given: int) -> int:
        """Adds the entries after the first `given`, filtered again. Returns the new `given`."""
        self._order, length = order, len(order) // ENTRY.size
        try:
            while given < length and self.is_open():
                end = min(given + self._next_round(), length)
                entries = self._still_followed(order[given * ENTRY.size : end * ENTRY.size])
                positions = positions_in(entries)
                stop = await self.take(positions, entries) if positions else None
                given = (index_in(order, stop - 1) or 0) if stop else end
        except Unavailable as error:
            self.failure = error
        return given

    def pass_over(self, taken_early: Collection[int]) -> None:
        """From here on: the candidates that a fill by age would meet again."""
        self._taken_early = taken_early
        self._skip = {*self._skip, *taken_early}

    def _still_followed(self, entries: bytes) -> bytes:
        in_order = split(entries)
        run = FLOOR.pack(0) + b"".join(sorted(in_order, reverse=True))
        _, kept, _ = self._candidates([run], TOP, 0, len(in_order))
        if len(kept) == len(entries):
            return entries
        return b"".join(filter(set(split(kept)).__contains__, in_order))

    async def _screened(self, positions: list[int], entries: bytes) -> list[Card | None]:
        """By age a repost comes before its original, but by score it may come after."""
        cards = await super()._screened(positions, entries)
        originals = {
            at: self._screen.originals[card.original]
            for at, card in enumerate(cards)
            if card and card.is_repost and self._comes_before(card.subject, positions[at])
        }
        if originals:
            shown = await self._passing_the_follow_check(originals.values())
            for at, original in originals.items():
                if original.subject in shown:
                    cards[at] = HIDDEN
        return cards

    async def _passing_the_follow_check(self, cards: Collection[Card]) -> set[int]:
        """Their positions. An order also holds a filter's false positives, and the unfollowed."""
        viewer = self._screen.viewer
        named = {author for card in cards for author in (card.author, card.answers)} - {0}
        followed = await self._caches.viewers.followed_among(viewer, named)
        allowed = {0, viewer.number, *filterfalse(viewer.follows_but_mutes, followed)}
        return {
            card.subject
            for card in cards
            if card.author == viewer.number or {card.author, card.answers} <= allowed
        }

    def _comes_before(self, original: int, repost: int) -> bool:
        first, second = index_in(self._order, original), index_in(self._order, repost)
        if first is None or second is None:
            return original in self._taken_early
        return first < second
