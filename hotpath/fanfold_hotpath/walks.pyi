class Walk:
    # The encoded bytes, as Postgres gives them.
    value: bytes

    def __init__(self, value: bytes) -> None:
        """Raises ValueError if it is truncated."""

    def as_head(self) -> Walk:
        """Returns itself. Raises ValueError unless it could begin a whole thread's walk."""
