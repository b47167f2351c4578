"""Each read's reply is serialised protobuf, or None if the reader cannot see the post."""

from fanfold_hotpath.builder import Read

class ProfileRead(Read):
    def __init__(self, viewer_id: str, author_id: str, size: int, page_token: str, /) -> None: ...

class RepliesRead(Read):
    def __init__(self, viewer_id: str, post_id: str, size: int, page_token: str, /) -> None: ...

class PostRead(Read):
    def __init__(self, viewer_id: str, post_id: str, /) -> None: ...

class SubjectRead(Read):
    """Its reply is instead the position of the post or, for a repost, of the original."""

    def __init__(self, viewer_id: str, post_id: str, /) -> None: ...

class PostsRead(Read):
    """Its reply is a PostResult for each of the first IDs that fit, and the reply's other fields.

    A result is empty if the reader cannot see its post.
    """

    def __init__(self, viewer_id: str, post_ids: list[str], /) -> None: ...
