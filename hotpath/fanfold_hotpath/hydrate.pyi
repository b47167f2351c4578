from fanfold_hotpath.posts import CachedPost

class Item:
    """An entry that the visibility rules allow, with its post."""

    position: int
    post: CachedPost
    shown: CachedPost
