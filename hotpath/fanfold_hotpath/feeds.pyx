"""Opens a named feed: checks that the reader may read it, and says what it holds.

| Feed                 | Its source                               |
| a group or a topic   | its own entries                          |
| a collection         | its own entries, which point to posts    |
| a list               | a timeline and outboxes, as for a reader |
| all public posts     | the newest of those                      |
"""

from libc.stdint cimport uint32_t

from fanfold_hotpath.builder cimport Read
from fanfold_hotpath.membership cimport InCollection, InGroup, InList, InPublic
from fanfold_hotpath.needs cimport Needs
from fanfold_hotpath.rules cimport may_read_feed
from fanfold_hotpath.viewer cimport Viewer

from fanfold_hotpath import need
from fanfold_hotpath.need import NotFound


def open_feed(Read read not None, str viewer_id, str feed_id, Py_ssize_t depth):
    """Returns the viewer, their newest reactions, the feed's membership, and its main source.

    `depth` is how much of a list's timeline to read, or 0 for all.
    """
    cdef Needs needs = read.needs
    # Every topic is a public group, so there is nothing to look up about one.
    cdef bint has_record = feed_id != "" and not feed_id.startswith("#")
    kind = need.ENTRIES if feed_id else need.PUBLIC
    needs.ask(need.VIEWER, viewer_id)
    needs.ask(need.NEWEST_REACTIONS, viewer_id)
    if has_record:
        needs.ask(need.FEED, feed_id)
    source = yield from needs.fetch(kind, feed_id)
    cdef Viewer viewer = Viewer.__new__(Viewer, needs.require(need.VIEWER, viewer_id))
    reactions = needs.require(need.NEWEST_REACTIONS, viewer_id)
    if not has_record:
        return viewer, reactions, InGroup(feed_id) if feed_id else InPublic(), source

    feed = needs.require(need.FEED, feed_id)
    viewer.just_deleted = read.builder.cluster.just_deleted or None
    is_open = may_read(viewer, feed)
    while viewer.ask(needs):
        yield
        viewer.learn(needs)
        is_open = may_read(viewer, feed)
    if not is_open:
        raise NotFound("feed_id")
    if feed.kind == "group":
        return viewer, reactions, InGroup(feed_id), source
    if feed.kind == "collection":
        return viewer, reactions, InCollection(feed.owner, viewer, source), source

    needs.ask(need.VIEWER, feed.account_id)
    timeline = yield from needs.fetch(need.TIMELINE, (feed.account_id, depth))
    cdef Viewer follower = Viewer.__new__(Viewer, needs.require(need.VIEWER, feed.account_id))
    return viewer, reactions, InList(follower), timeline


cdef bint may_read(Viewer viewer, feed) except -1:
    cdef uint32_t owner = feed.owner
    if not (feed.kind and may_read_feed(viewer, feed.number, owner if feed.is_private else 0)):
        return False
    # A group belongs to its members, while a list or a collection is its owner's own.
    return feed.kind == "group" or not (viewer.is_deleted(owner) or viewer.has_block_with(owner))
