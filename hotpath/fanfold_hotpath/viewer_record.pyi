class ViewerRecord:
    user_id: str
    number: int
    pull_set_size: int
    # Close friends, then by affinity, then by the newer follow.
    celebrities: list[int]
    has_filter: bool
    # Topics count as groups.
    follows_groups: bool
    # These three are ascending and big-endian. The follows are None if there is a filter instead.
    exact: bytes | None
    muted_follows: bytes
    # None if there are too many, and they have a key of their own.
    hidden: bytes | None
    # The authors whose reposts are hidden, those asked to be followed, and the muted keywords.
    preferences: tuple[bytes, bytes, bytes]

    def __init__(self, user_id: str, value: bytes) -> None:
        """Raises ValueError for bytes that are no record."""

    def may_follow(self, author: int) -> bool: ...
