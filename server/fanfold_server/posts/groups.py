"""The groups and topics that a new post is made in, and the audience that they give it."""

from collections.abc import Collection, Mapping

from fanfold_server.events import feeds
from fanfold_server.events.feeds import Feed, Kind, PostPolicy
from fanfold_server.events.types import Group
from fanfold_server.graph import follows
from fanfold_server.graph.follows import Relations
from fanfold_server.graph.model import Hide, Pair
from fanfold_server.infra.errors import InvalidArgument, PermissionDenied, WrongKindOfFeed
from fanfold_server.infra.feed_ids import account_of
from fanfold_server.infra.postgres.database import Connection
from fanfold_server.posts.model import EVERYONE, Audience, Draft, Readers


class Groups:
    """The feeds that some drafts name, and how the drafts' authors stand with them."""

    def __init__(self, named: Mapping[str, Feed], relations: Relations) -> None:
        self._feeds = {feed.feed_id: feed for feed in named.values()}
        self._relations = relations

    @classmethod
    async def load(cls, connection: Connection, posted: Collection[tuple[int, str]]) -> "Groups":
        """Takes (author, feed ID). Each feed's account must be stored already."""
        named = await feeds.of(connection, {account_of(feed_id) for _, feed_id in posted})
        pairs = set[Pair]()
        for author, feed_id in posted:
            if (feed := named[account_of(feed_id)]).owner not in (0, author):
                pairs |= {(author, feed.number), (author, feed.owner)}
        return cls(named, await follows.of_pairs(connection, pairs))

    def not_created(self, draft: Draft) -> list[str]:
        return [feed_id for feed_id in draft.feed_ids if self._feeds[feed_id].kind is None]

    def require_leave_to_post(self, author: int, draft: Draft) -> None:
        """For a write that the app has not judged."""
        for at, feed_id in enumerate(draft.feed_ids):
            feed = self._feeds[feed_id]
            feed.require_standing(f"feed_ids[{at}]")
            if not self._may_post(author, feed):
                message = f"feed_ids[{at}] names a feed that the author may not post to"
                raise PermissionDenied("CANNOT_POST_TO_FEED", message)

    def _may_post(self, author: int, feed: Feed) -> bool:
        if author == feed.owner or feed.post_policy == PostPolicy.OWNER:
            return author == feed.owner
        follow = self._relations.follows.get((author, feed.number))
        is_member = follow is not None and not follow.requested
        is_kept_out = (feed.owner, author, Hide.BLOCK) in self._relations.hides
        return is_member or (feed.post_policy == PostPolicy.ANYONE and not is_kept_out)

    def readers(self, draft: Draft) -> Readers:
        """With every group as pushed, until the post is given its routes."""
        if not (draft.audience or draft.feed_ids):
            return EVERYONE
        named = [self._feeds[feed_id] for feed_id in draft.feed_ids]
        for at, feed in enumerate(named):
            if feed.kind != Kind.GROUP:
                raise WrongKindOfFeed(f"feed_ids[{at}]", "group or a topic")
        has_private = any(feed.private for feed in named)
        if has_private and draft.audience == Audience.PUBLIC:
            raise InvalidArgument("audience", "must not be public for a post in a private feed")
        groups = tuple(
            Group(feed.number, feed.feed_id, feed.owner if feed.private else 0, is_pulled=False)
            for feed in named
        )
        audience = draft.audience or (Audience.FEEDS if has_private else Audience.PUBLIC)
        return Readers(audience, groups).without([feed.number for feed in named if feed.deleted])


def routed(readers: Readers, pulled: Collection[int]) -> Readers:
    if not readers.groups:
        return readers
    groups = tuple(it._replace(is_pulled=it.number in pulled) for it in readers.groups)
    return readers._replace(groups=groups)
