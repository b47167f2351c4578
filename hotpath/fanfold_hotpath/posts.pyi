class CachedPost:
    # The encoded bytes, as they are in Redis.
    value: bytes
    # 0 on a tombstone.
    author: int
    original: int
    subject: int
    revision: int
    is_repost: bool
    # True only for a reply to another author.
    is_reply: bool
    is_pulled: bool
    # Its six counts, as rank.pyx takes them, or empty for none.
    engagement: bytes
    # The features that the app stored for it, as a serialised Candidate.
    features: bytes
    # A serialised Post.
    post: bytes

TOMBSTONE: CachedPost

def decode(position: int, value: bytes) -> CachedPost:
    """Raises ValueError for a wrong header or frame. It does not look inside the Post."""

def as_items(posts: list[CachedPost]) -> bytes:
    """A reply that has these posts as its `items`."""

def features_of(posts: list[CachedPost]) -> bytes:
    """A serialised Candidate with all the posts' features, to check that they parse."""
