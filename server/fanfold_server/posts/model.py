"""Posts, as the server's Python code holds them.

A *user ID* is the caller's string, and an *author* is Postgres's compact number for a user.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import IntEnum
from typing import NamedTuple

from fanfold_server.events.types import (
    AudienceChanged,
    Group,
    PostCreated,
    PostDeleted,
    PostRestored,
)
from fanfold_server.infra.feed_ids import is_topic
from fanfold_server.media.model import Attachment


class Audience(IntEnum):
    """The numbers are those of feed.proto, and are stored."""

    UNSPECIFIED = 0
    PUBLIC = 1
    FOLLOWERS = 2
    FEEDS = 3


class Readers(NamedTuple):
    """Whom a post is for."""

    audience: int = Audience.PUBLIC
    groups: Sequence[Group] = ()
    # Ascending.
    mentioned: Sequence[int] = ()

    def closed_topics(self) -> list[Group]:
        """The topics that add no readers, so that a hashtag cannot open a private group's post."""
        is_private = self.audience == Audience.FEEDS and any(it.private_owner for it in self.groups)
        return [it for it in self.groups if is_topic(it.feed_id)] if is_private else []

    def open_groups(self) -> list[Group]:
        closed = self.closed_topics()
        return [it for it in self.groups if it not in closed]

    def without(self, numbers: Collection[int]) -> "Readers":
        """Closed topics go with the last private group, or they would then be open."""
        groups = [it for it in self.groups if it.number not in numbers]
        closed = [] if any(it.private_owner for it in groups) else self.closed_topics()
        return self._replace(groups=tuple(it for it in groups if it not in closed))


EVERYONE = Readers()


class Content(NamedTuple):
    """What an edit can change, and a delete erases."""

    text: str = ""
    payload: bytes = b""
    attachments: tuple[Attachment, ...] = ()
    labels: tuple[str, ...] = ()
    mentioned_user_ids: tuple[str, ...] = ()

    @property
    def is_blank(self) -> bool:
        return not (self.text.strip() or self.payload or self.attachments)

    @property
    def upload_ids(self) -> list[str]:
        return [attachment.upload_id for attachment in self.attachments if attachment.upload_id]


RARE_FIELDS = "labels", "mentioned_user_ids"


class Draft(NamedTuple):
    """A post as its author asks for it."""

    author_id: str
    post_id: str
    content: Content
    reply_to_post_id: str = ""
    repost_of_post_id: str = ""
    # Its own time, since 1970, if it was made earlier.
    microseconds: int | None = None
    audience: int = Audience.UNSPECIFIED
    feed_ids: tuple[str, ...] = ()
    # In Unix milliseconds, or 0.
    expire_ms: int = 0

    @property
    def named_ids(self) -> list[str]:
        return [post_id for post_id in (self.reply_to_post_id, self.repost_of_post_id) if post_id]


class Link(NamedTuple):
    """The post that another replies to, reposts or quotes."""

    position: int
    post_id: str
    author: int


@dataclass(frozen=True, slots=True)
class Post:
    position: int
    post_id: str
    author: int
    author_id: str
    content: Content
    # The route, fixed for life: read from the author's outbox, or else pushed to followers.
    pulled: bool
    # Also true from the moment that it expires, or that its author is deleted.
    deleted: bool = False
    # It was deleted with a `source_version`, so a create with a higher one brings it back.
    is_restorable: bool = False
    author_is_private: bool = False
    reply_to: Link | None = None
    repost_of: Link | None = None
    # It reposts a post, with no content of its own. One with content is a quote.
    is_repost: bool = False
    # On a reply, the nearest other author above it in its thread, or 0.
    replies_to: int = 0
    # On a reply, the author of the thread's first post. 0 if that is the reply's own author.
    root_author: int = 0
    root_is_private: bool = False
    # On a reply, the position of the thread's first post.
    root: int = 0
    readers: Readers = EVERYONE
    # On a reply, those of its thread's first post. None if they cannot narrow its own.
    thread_readers: Readers | None = None
    # Its entries stay in a group's sources after it has left that, or the group is deleted.
    has_been_in_a_group: bool = False
    # An import marked it as not public. It is hidden by giving it a private `root_author`.
    is_author_only: bool = False
    # For a back-dated post, the position of the write that created it. Otherwise 0.
    arrival: int = 0
    # In Unix milliseconds, or 0.
    expire_ms: int = 0
    # Its own and its author's, as the page builder's moderation.pxd describes them.
    moderation: int = 0
    author_moderation: int = 0
    is_hidden_reply: bool = False
    # By counter: `reply`, `repost`, `quote`, and `reaction:` with a kind. For ranking, each other
    # person also counts once, under `early:` or `late:` with `reply`, `repost` or `reaction`.
    counts: Mapping[str, int] = field(default_factory=dict)
    # Rises with every edit and every change of the counts.
    revision: int = 0
    edit_time: datetime | None = None
    # The features that the app stored for the ranker.
    features: Mapping[str, float] = field(default_factory=dict)

    @property
    def links(self) -> list[Link]:
        return [link for link in (self.reply_to, self.repost_of) if link]

    def event(self) -> PostCreated | PostDeleted:
        """The event for the write that left the post in this state."""
        links = [(link.position, link.author) for link in self.links]
        if self.deleted:
            return PostDeleted(self.position, self.author_id, links, not self.is_restorable)
        return PostCreated(
            *(self.position, self.author_id, links),
            author=self.author,
            is_pulled=self.pulled,
            parent=self.reply_to.position if self.reply_to else 0,
            root=self.root,
            replies_to=self.replies_to,
            arrival=self.arrival,
            groups=self.readers.groups,
            named_readers=self._named_readers(),
        )

    def restore_event(self) -> PostRestored | PostDeleted:
        """For a write that brought it back, though it may have been deleted or expired since."""
        return PostRestored(**vars(it)) if isinstance(it := self.event(), PostCreated) else it

    def audience_event(self) -> AudienceChanged:
        """For a write that has changed its mentions or its groups."""
        is_restricted = self.author_is_private or self.readers.audience != Audience.PUBLIC
        return AudienceChanged(self.position, is_restricted, self.content.mentioned_user_ids)

    def _named_readers(self) -> Sequence[str]:
        is_moderated = self.moderation or self.is_hidden_reply
        is_for_all = self.readers.audience == Audience.PUBLIC and not is_moderated
        mentioned = self.content.mentioned_user_ids
        return mentioned if is_for_all else (self.author_id, *mentioned)
