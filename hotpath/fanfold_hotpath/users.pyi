from collections.abc import Iterable

from fanfold_hotpath.builder import Read

class UsersRead(Read):
    """Its reply has a serialised User for each of them that the viewer may see, by ID."""

    def __init__(self, viewer_id: str, user_ids: Iterable[str], /) -> None: ...
