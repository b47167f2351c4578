"""The kinds of value that a read can ask for. Each comment gives the key, and then the value."""

from typing import Final, NamedTuple

# user ID: ViewerRecord
VIEWER: Final = "viewer"
# (user ID, authors): which of the authors the user follows. It confirms a Bloom filter's maybes.
FOLLOWS: Final = "follows"
# (ViewerRecord, authors): (the blocked, the muted), for a viewer with too many to list.
HIDDEN: Final = "hidden"

# (user ID, entries wanted, or 0 for all): Source. A missing timeline starts to be rebuilt.
TIMELINE: Final = "timeline"
# The same, after a short wait for that rebuild.
REBUILT_TIMELINE: Final = "rebuilt timeline"
# author: Source
OUTBOX: Final = "outbox"
# (user ID, the scroll's nonce, authors, since): Source, the outboxes of all those authors as one.
OVERFLOW: Final = "overflow"
# user ID: Source
PROFILE: Final = "profile"
# position: Source
REPLIES: Final = "replies"
# the position of a thread's first post: Walk, its first replies.
THREAD: Final = "thread"
# the arguments of Postgres's `walk_thread`: Walk
WALK: Final = "walk"
# (a reply's position, a limit): it and the replies above it, nearest first.
ANCESTORS: Final = "ancestors"
# feed ID: FeedRecord
FEED: Final = "feed"
# feed ID: Source, the entries of a group or a collection.
ENTRIES: Final = "entries"
# (feed ID, the positions of entries): those of them that the collection still has.
COLLECTED: Final = "collected"
# "": Source, the newest public posts.
PUBLIC: Final = "public"
# (Sources, below, since, count, authors to leave out): a segment, from Postgres.
ARCHIVE: Final = "archive"
# Source: True. It asks for a source with too many dead entries to be rebuilt.
RENEWAL: Final = "renewal"

# position: CachedPost
POST: Final = "post"
# user ID: CachedUser
USER: Final = "user"
# post ID: its position, or 0 if there is no such post.
POSITION: Final = "position"
# user ID: the first bytes of their list of reactions, or b"" if it is not cached.
NEWEST_REACTIONS: Final = "newest reactions"
# (user ID, positions): the kind of their reaction, by position.
REACTIONS: Final = "reactions"
# user ID: their unread groups of notifications, as notifications.pyx describes them.
UNREAD: Final = "unread"

# size: True, once this server knows that many members of the pull set.
PULL_SET: Final = "pull set"
# Read: the error that refuses this refresh, or False.
REFRESH_LIMIT: Final = "refresh limit"
# (what the read was given as `ads`, its page): the page with its ads.
ADS: Final = "ads"

# user ID: Signals
SIGNALS: Final = "signals"
# (user ID, Signals, Items): what the ranker predicts, by position. Missing if it failed.
PREDICTIONS: Final = "predictions"
# (a source's kind, its name, the outboxes beside it): the name and entries of its latest ranking.
POPULAR: Final = "popular"
# a ranking's name: its entries, or no bytes if it is gone.
RANKING: Final = "ranking"
# (user ID, the order's name): the order and its explanations, or no bytes if it is gone.
ORDER: Final = "order"
# (user ID, the order's name, those bytes): True, once they are stored.
KEPT_ORDER: Final = "kept order"


class FeedRecord(NamedTuple):
    # "group", "list" or "collection". Empty for a feed that is unknown or deleted.
    kind: str
    number: int
    owner: int
    is_private: bool
    # The ID under which a list has its viewer record and timeline.
    account_id: str


class NotFound(Exception):
    """A field of the request names nothing that the reader may read."""

    def __init__(self, field: str) -> None:
        self.field = field


class Unreadable(Exception):
    """A read cannot go on without a value that it was not given."""

    def __init__(self, need: str) -> None:
        self.need = need
