"""The readers' side of a run: their tokens, and who may make which call."""

import math
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from random import Random

from fanfold_loadtest.seeding import FirstPage

REFRESH_GAP_SECONDS = 1
_OPEN_SCROLLS = 256
_DRAWS = 100


@dataclass(slots=True)
class Reader:
    user_id: str
    refresh_token: str = ""
    may_refresh_at: float = -math.inf


class Audience:
    def __init__(self, warm: Iterable[FirstPage], rng: Random) -> None:
        self._rng = rng
        self._readers: list[Reader] = []
        # The oldest scrolls are abandoned, so most scrolls are shallow and a few go deep.
        self._open_scrolls: deque[tuple[Reader, str]] = deque(maxlen=_OPEN_SCROLLS)
        for page in warm:
            reader = Reader(page.user_id, page.refresh_token)
            self.join(reader)
            self.keep_scroll(reader, page.next_page_token)

    def join(self, reader: Reader) -> None:
        self._readers.append(reader)

    def anyone(self) -> Reader:
        return self._rng.choice(self._readers)

    def keep_scroll(self, reader: Reader, page_token: str) -> None:
        if page_token:
            self._open_scrolls.append((reader, page_token))

    def take_scroll(self) -> tuple[Reader, str] | None:
        if not self._open_scrolls:
            return None
        index = self._rng.randrange(len(self._open_scrolls))
        scroll = self._open_scrolls[index]
        del self._open_scrolls[index]
        return scroll

    def start_refresh(self, now: float) -> Reader | None:
        for _ in range(_DRAWS):
            if (reader := self.anyone()).may_refresh_at <= now:
                reader.may_refresh_at = math.inf
                return reader
        return None

    def end_refresh(self, reader: Reader, now: float) -> None:
        reader.may_refresh_at = now + REFRESH_GAP_SECONDS
