"""Normalises column names and keywords, so that they match however they were typed."""

import re
import unicodedata
from functools import lru_cache

LONGEST_NAME = 200
_SHOWN_CHARACTERS = 60
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+")


@lru_cache(maxsize=4096)
def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


def plain_name(name: str) -> str:
    """`Is Private?`, `isPrivate` and `is_private` are all `isprivate`."""
    return _plain(name[:LONGEST_NAME])


def plain_names(names: str) -> frozenset[str]:
    return frozenset(map(plain_name, names.split()))


def words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(unicodedata.normalize("NFKC", name))]


def shown(text: str) -> str:
    """As much of a name or a cell as a message quotes."""
    return text[:_SHOWN_CHARACTERS]
