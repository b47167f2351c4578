from fanfold_hotpath.builder import Read

class ThreadRead(Read):
    """Its reply is a serialised GetThreadResponse, or None if the reader cannot see the post."""

    shows_hidden_replies: bool

    def __init__(self, viewer_id: str, post_id: str, size: int, page_token: str, /) -> None: ...
