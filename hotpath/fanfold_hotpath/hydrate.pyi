from fanfold_hotpath.posts import CachedPost

class Item:
    """One that the rules have passed."""

    position: int
    post: CachedPost
    shown: CachedPost
