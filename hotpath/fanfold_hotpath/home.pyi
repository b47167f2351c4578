from fanfold_hotpath.builder import Read

class HomeRead(Read):
    """Its reply is a serialised GetHomeFeedResponse."""

    user_id: str
    ads: object

    def __init__(self, user_id: str, size: int, page_token: str, refresh_token: str) -> None: ...

class NewPostsRead(HomeRead):
    """Its reply is a tuple:

    - how many items there are, up to `size`;
    - whether those are all;
    - how many outboxes were not read;
    - the authors whose privacy or deletion bears on the count, followed or not.
    """
