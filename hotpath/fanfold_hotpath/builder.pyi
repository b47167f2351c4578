from collections.abc import MutableMapping
from typing import Any, Protocol

from fanfold_hotpath.filters import Filter
from fanfold_hotpath.post_cache import PostCache
from fanfold_hotpath.tokens import Signer

class LatePosts(Protocol):
    def lowest(self, watermark: int, is_behind: bool) -> int: ...

class ClusterState(Protocol):
    watermark: int
    pull_set: list[int]
    # Recent changes to accounts, which overrule cached posts: who is deleted, who is private, and
    # the moderation of each of the latter.
    just_deleted: frozenset[int]
    new_privacy: dict[int, bool]
    new_moderation: dict[int, int]

    @property
    def late_posts(self) -> LatePosts: ...
    def now_ms(self) -> int: ...
    def trusted(self, watermark: int) -> int: ...

class Stopwatch(Protocol):
    def lap(self, stage: str) -> None: ...
    def gathered(self, outboxes: int) -> None: ...

class Read:
    is_done: bool
    # Once it is done, one of these two is set.
    reply: Any
    error: Exception | None
    degraded: list[Any]
    stopwatch: Stopwatch | None
    filter: Filter | None
    # The bit of each Include that the request has.
    includes: int
    # What the server may yet add to the reply.
    spare_bytes: int
    caller: Any
    deadline: float

    def lacking(self) -> dict[str, list[Any]]:
        """The keys that it asked for and has not been given, by need."""

    def add(self, need: str, values: dict[Any, Any]) -> None:
        """Gives values to this read alone."""

    def end(self, error: Exception | None = None) -> None: ...

class Builder:
    def __init__(
        self,
        posts: PostCache,
        signer: Signer,
        cluster: ClusterState,
        settings: object,
        drops: MutableMapping[tuple[str, ...], int],
        max_reply_bytes: int = ...,
    ) -> None:
        """`drops` counts the entries that are left off pages, by reason."""

    def advance(self, reads: list[Read], now: float) -> dict[str, set[Any]]:
        """Runs each read until it is done or lacks something. Returns the keys wanted, by need.

        A read that was not given a value resumes without it, and treats it as unreadable.
        """

    def give(
        self, reads: list[Read], values: dict[str, dict[Any, Any]]
    ) -> tuple[list[Read], list[Read]]:
        """Hands out the values.

        Returns the unfinished reads that can go on, and those that cannot.
        """
