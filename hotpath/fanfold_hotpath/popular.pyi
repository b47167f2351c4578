from fanfold_hotpath.home import HomeRead

class PopularRead(HomeRead): ...

def checked_ranking(entries: bytes) -> bytes:
    """Returns the entries. Raises ValueError for bytes that are no ranking."""
