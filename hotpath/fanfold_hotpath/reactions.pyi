def search(head: bytes, positions: list[int]) -> tuple[dict[int, str], list[int]]:
    """The reactions to these posts, and the positions that are too old for `head` to cover.

    Raises ValueError unless `head` is the start of a list of reactions.
    """
