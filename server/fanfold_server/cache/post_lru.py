"""The in-process cache of posts, which also notices the hot ones."""

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass

from fanfold_server.cache.cards import TOMBSTONE, Card
from fanfold_server.config import Settings

_OVERHEAD_BYTES = 600
_SHORTEST_RATE_WINDOW_SECONDS = 1.0


@dataclass(slots=True)
class _Held:
    card: Card
    expires_at: float
    reads: int
    counted_since: float
    hot: bool = False


class PostLru:
    def __init__(self, settings: Settings) -> None:
        self._lifetime_seconds = settings.post_lru_seconds
        self._hot_rate = settings.hot_post_rate
        # Not a library's cache: its look-ups, in Python, took a tenth of a batched page's time.
        self._held: OrderedDict[int, _Held] = OrderedDict()
        self._free_bytes = settings.post_lru_mb << 20

    def get(self, positions: Sequence[int], now: float) -> list[Card | None]:
        """Reads do not reorder the cache: a post still in use moves up when it is fetched again."""
        cards: list[Card | None] = []
        for held in map(self._held.get, positions):
            if held is None:
                cards.append(None)
            else:
                held.reads += 1
                cards.append(held.card if held.expires_at > now else None)
        return cards

    def is_hot(self, position: int, now: float) -> bool:
        """Judged when the post must be fetched again, from its reads since it was last judged."""
        if (held := self._held.get(position)) is None:
            return False
        seconds = now - held.counted_since
        if seconds < _SHORTEST_RATE_WINDOW_SECONDS:
            held.hot |= held.reads >= self._hot_rate * _SHORTEST_RATE_WINDOW_SECONDS
        else:
            held.hot = held.reads >= self._hot_rate * seconds
            held.reads, held.counted_since = 0, now
        return held.hot

    def put(self, position: int, card: Card, asked_at: float) -> Card:
        """Returns the later of this card and the one held.

        The lifetime runs from before the fetch, so a slow fetch cannot stretch it.
        """
        held = _Held(card, asked_at + self._lifetime_seconds, reads=1, counted_since=asked_at)
        if (old := self._held.pop(position, None)) is not None:
            self._free_bytes += _size(old.card)
            held.reads, held.counted_since, held.hot = old.reads, old.counted_since, old.hot
            if card is not TOMBSTONE:
                if old.card is TOMBSTONE and old.expires_at > asked_at:
                    # Its life is not renewed, since the post may have been brought back.
                    held.card, held.expires_at = TOMBSTONE, old.expires_at
                elif card.revision < old.card.revision:
                    held.card = old.card
        self._held[position] = held
        self._free_bytes -= _size(held.card)
        while self._free_bytes < 0:
            self._free_bytes += _size(self._held.popitem(last=False)[1].card)
        return held.card

    def drop(self, position: int) -> None:
        if (old := self._held.pop(position, None)) is not None:
            self._free_bytes += _size(old.card)

    def clear(self) -> None:
        for position in list(self._held):
            self.drop(position)


def _size(card: Card) -> int:
    return len(card.item) + len(card.features) + _OVERHEAD_BYTES
