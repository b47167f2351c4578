from fanfold_hotpath.posts import CachedPost

class Item:
    """An entry that the visibility rules allow, with its post."""

    position: int
    post: CachedPost
    # What it reposts or quotes, unless that is hidden.
    original: CachedPost | None
    shown: CachedPost
    # What the read's `include` asked for, where there is any to show.
    parent: CachedPost | None
    replies: list[CachedPost] | None
