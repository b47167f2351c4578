from collections.abc import Iterable

from fanfold_hotpath.posts import CachedPost
from fanfold_hotpath.user_cache import UserCache

class PostCache:
    hits: int
    misses: int
    users: UserCache

    def __init__(self, size_bytes: int, lifetime_seconds: float, hot_rate: float) -> None: ...
    def get(self, position: int, now: float) -> CachedPost | None: ...
    def put(self, position: int, post: CachedPost, asked_at: float) -> CachedPost:
        """Stores the post, unless a later revision is cached, and returns whichever is later.

        The lifetime runs from before the fetch, so a slow fetch cannot stretch it.
        """

    def put_all(self, posts: dict[int, CachedPost], asked_at: float) -> dict[int, CachedPost]: ...
    def hot_among(self, positions: Iterable[int], now: float) -> set[int]:
        """The positions that this process reads at least `hot_rate` times a second."""

    def drop(self, position: int) -> None: ...
    def clear(self) -> None: ...
