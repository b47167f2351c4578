"""Each read's reply is serialised protobuf, or None if the reader cannot see the post."""

from fanfold_hotpath.builder import Read

class ProfileRead(Read):
    def __init__(self, viewer_id: str, author_id: str, size: int, page_token: str, /) -> None: ...

class RepliesRead(Read):
    def __init__(self, viewer_id: str, post_id: str, size: int, page_token: str, /) -> None: ...

class PostRead(Read):
    def __init__(self, viewer_id: str, post_id: str, /) -> None: ...
