"""Posts and muted keywords in real words, from the English of Python's own help topics."""

import re
from collections import Counter
from itertools import pairwise
from pydoc_data.topics import topics
from random import Random

from fanfold_loadtest.content import TEXT_LENGTHS

KEYWORDS = 100
_PHRASES = 10
_TEXTS = 20_011
# Nobody mutes "the".
_COMMON_WORDS = 300
# Text that is not ASCII costs more to match.
_ENDINGS = "", "", " 🙂"


class Prose:
    def __init__(self) -> None:
        self._rng = Random(0)
        self._words: list[str] = re.findall(r"\b[A-Za-z]{2,}\b[,.]?", " ".join(topics.values()))
        bare = [word.lower().strip(",.") for word in self._words]
        self._rare = [word for word, _ in Counter(bare).most_common()[_COMMON_WORDS:]]
        rare, pairs = set(self._rare), pairwise(bare)
        self._phrases = sorted({f"{first} {second}" for first, second in pairs if first in rare})

    def texts(self) -> list[str]:
        return [self._text() for _ in range(_TEXTS)]

    def keywords(self) -> list[str]:
        """One reader's."""
        sample = self._rng.sample
        return sample(self._rare, KEYWORDS - _PHRASES) + sample(self._phrases, _PHRASES)

    def _text(self) -> str:
        length = self._rng.choice(TEXT_LENGTHS)
        start = self._rng.randrange(len(self._words) - length)
        passage = " ".join(self._words[start : start + length])[:length]
        return passage.rpartition(" ")[0] + self._rng.choice(_ENDINGS)
