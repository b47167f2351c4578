def search(head: bytes, positions: list[int]) -> tuple[dict[int, str], list[int]]:
    """The reactions to these posts, and the positions that lie below what `head` knows.

    Raises ValueError for bytes that are no head of a list.
    """
