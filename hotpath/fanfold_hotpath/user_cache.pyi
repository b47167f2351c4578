from collections.abc import Iterable

class CachedUser:
    # The encoded bytes, as they are in Redis.
    value: bytes
    # 0 for a user who is unknown or deleted.
    number: int
    # A serialised User.
    user: bytes

    def __init__(self, value: bytes) -> None:
        """Raises ValueError for a wrong header. It does not look inside the User."""

class UserCache:
    def put_all(self, users: dict[str, CachedUser], asked_at: float) -> None:
        """The lifetime runs from before the fetch, so a slow fetch cannot stretch it."""

    def drop(self, user_ids: Iterable[str], now: float) -> None: ...
