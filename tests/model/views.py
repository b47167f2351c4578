"""What each kind of feed holds for a reader, and from when it owes them a post.

A feed owes a post on some *grounds*, such as the follows that bring it. The post stays owed for as
long as one of those lasts.
"""

from dataclasses import dataclass

from tests.model.content import Filter
from tests.model.model import Stage, World

_ALWAYS = frozenset(["for as long as it is visible"])


def view_of(world, reader, feed_id=None, chosen=None):
    """With no feed it is the home feed, and with "" it is all public posts."""
    kinds = {"GROUP": Group, "LIST": List, "COLLECTION": Collection}
    kind = Home if feed_id is None else kinds[world.feeds[feed_id].kind] if feed_id else AllPublic
    return kind(world, reader, feed_id, chosen)


@dataclass(frozen=True)
class View:
    world: World
    reader: str
    feed_id: str | None
    filter: Filter | None

    method = "GetFeed"
    # Whose timeline and outboxes it is made from, if anyone's.
    follower = None
    # Those whom the reader has asked for by name.
    named_users = ()

    @property
    def name(self):
        return type(self).__name__

    def request(self):
        return {"viewer_id": self.reader, "feed_id": self.world.spelling_of(self.feed_id)}

    def can_be_read(self, sight):
        return not self.feed_id or sight.may_read(self.feed_id)

    def holds(self, sight, post):
        raise NotImplementedError

    def allows(self, sight, post):
        return sight.in_a_mixed_feed(post, self.named_users)

    def feed_ids_for(self, sight, post):
        """What FeedItem.feed_id may be."""
        return [""]

    def entry(self, post):
        """What the feed must give only once."""
        return post

    def place(self, post):
        return post.order

    def is_in_flight(self, post):
        return post.stage < Stage.FANNED_OUT

    def grounds(self, sight, post):
        return _ALWAYS

    def as_news(self, post):
        """The grounds on which a refresh owes the post, however late it is."""
        return _ALWAYS

    def as_due(self, post):
        """The grounds on which a scroll that begins now owes it."""
        return self.as_news(post)


class Group(View):
    def holds(self, sight, post):
        return self.feed_id in sight.groups_of(post)

    def allows(self, sight, post):
        return sight.in_a_group(post)


class AllPublic(View):
    def holds(self, sight, post):
        # Each server keeps its copy of this feed for as long as that of an outbox.
        if not sight.is_generous and post.author in self.world.just_changed:
            return False
        # Moderation is for `allows` to judge, since an author may still find their own post here.
        stranger, linked = sight.of(""), (post, post.root, post.subject, post.subject.root)
        return all(it.audience == "PUBLIC" and stranger.admits(it) for it in linked)

    def as_news(self, post):
        return _ALWAYS if post.stage == Stage.LANDED else set()


class Collection(View):
    @property
    def named_users(self):
        owner = self.world.feeds[self.feed_id].owner
        return self.world.muted_accounts() if owner == self.reader else [owner]

    def holds(self, sight, post):
        return post in self._bookmarks

    def allows(self, sight, post):
        is_own = self.world.feeds[self.feed_id].owner == self.reader
        return sight.by_id(post) if is_own else super().allows(sight, post)

    def entry(self, post):
        """A post that is removed and added again is a new entry."""
        return self._bookmarks.get(post, post)

    def place(self, post):
        return self._bookmarks.get(post, -1)

    def is_in_flight(self, post):
        return False

    def grounds(self, sight, post):
        return self.as_news(post)

    def as_news(self, post):
        return {self._bookmarks[post]} if post in self._bookmarks else set()

    @property
    def _bookmarks(self):
        return self.world.feeds[self.feed_id].bookmarks


class _Timeline(View):
    def sources(self, sight, post):
        raise NotImplementedError

    def holds(self, sight, post):
        return bool(self.sources(sight, post))

    def grounds(self, sight, post):
        if post.author == self.follower:
            return _ALWAYS
        return set(self._follows(self.sources(sight, post)).values())

    def as_news(self, post):
        if post.author == self.follower:
            return _ALWAYS
        follows = self._follows(post.sources if post.stage == Stage.LANDED else ())
        return {it for pair, it in follows.items() if post.follows.get(pair) is it}

    def as_due(self, post):
        follows = self._follows(post.sources if post.stage == Stage.LANDED else ())
        return self.as_news(post) | {it for it in follows.values() if it.stage == Stage.LANDED}

    def outboxes_with(self, post):
        """Those of the followed sources that have it. Empty if the timeline may have it too."""
        pushed = [(self.follower, it) for it in post.sources if it not in post.pulled]
        if post.author == self.follower or not self.world.ever_followed.isdisjoint(pushed):
            return set()
        return {source for _, source in self._follows(post.pulled)}

    def _follows(self, sources):
        follows, pairs = self.world.follows, [(self.follower, it) for it in sources]
        return {pair: follows[pair] for pair in pairs if pair in follows}


class Home(_Timeline):
    method = "GetHomeFeed"

    @property
    def follower(self):
        return self.reader

    def request(self):
        return {"user_id": self.reader}

    def sources(self, sight, post):
        return sight.sources_that_bring(post)

    def feed_ids_for(self, sight, post):
        sources = self.sources(sight, post)
        return [""] if post.author in sources else sources


class List(_Timeline):
    @property
    def follower(self):
        return self.feed_id

    def sources(self, sight, post):
        return [post.author] * sight.of(self.feed_id).hears(post.author)
