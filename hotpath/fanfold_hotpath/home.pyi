from fanfold_hotpath.builder import Read

class HomeRead(Read):
    """Its reply is a serialised GetHomeFeedResponse or GetFeedResponse."""

    user_id: str
    ads: object
    # None for the user's home feed, and empty for all public posts.
    feed_id: str | None
    start_post_id: str | None

    def __init__(self, user_id: str, size: int, page_token: str, refresh_token: str) -> None: ...

class NewPostsRead(HomeRead):
    """Its reply is a tuple:

    - how many items there are, up to `size`;
    - whether those are all;
    - how many outboxes were not read;
    - the authors whose privacy or deletion bears on the count, followed or not.
    """
