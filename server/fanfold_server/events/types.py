"""The events that changes yield. Each is stored as a job, in the transaction of its change.

An event says what to look at again, and never what the new value is. So its job can run any
number of times, and in any order with other jobs.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from fanfold_server.infra.queues import Queue
from fanfold_server.jobs.model import Job, JobKind


@dataclass(eq=False)
class Event:
    kind: ClassVar[JobKind]
    queue: ClassVar[Queue]
    wakes_worker: ClassVar[bool] = True

    def subject(self) -> dict[str, Any]:
        """What its job stores."""
        return vars(self)


@dataclass(eq=False)
class PostEvent(Event):
    """Its job stores only the position, and reads the post to find out how it stands by then."""

    kind, queue = JobKind.POST, Queue.SMALL
    position: int
    author_id: str = ""
    # The position and the author of each post that it replies to, reposts or quotes.
    links: Sequence[tuple[int, int]] = ()

    def subject(self) -> dict[str, Any]:
        return {"position": self.position}


class Group(NamedTuple):
    """A group or a topic that a post is in."""

    number: int
    feed_id: str
    # 0 for a public one.
    private_owner: int
    # The post's route to this group's followers.
    is_pulled: bool


@dataclass(eq=False, kw_only=True)
class PostCreated(PostEvent):
    author: int
    is_pulled: bool
    # For a reply, the positions of its parent and its thread's first post, and the author whom it
    # replies to. Otherwise 0.
    parent: int
    root: int = 0
    replies_to: int
    # For a back-dated post, the position of the write. Otherwise 0.
    arrival: int
    groups: Sequence[Group] = ()
    # The users who may see it because of who they are, where a stranger may not.
    named_readers: Sequence[str] = ()

    def sources(self, is_pulled: bool) -> list[int]:
        """Those of its author and its groups by which it takes this route, ascending."""
        routes = [(self.author, self.is_pulled), *((it.number, it.is_pulled) for it in self.groups)]
        return sorted(source for source, route in routes if route == is_pulled)


class PostRestored(PostCreated):
    kind, queue = JobKind.RESTORE, Queue.LARGE


@dataclass(eq=False)
class PostDeleted(PostEvent):
    # False if a create with a higher version may still bring the post back.
    is_final: bool = True


@dataclass(eq=False)
class PostEdited(Event):
    kind, queue = JobKind.EDIT, Queue.SMALL
    position: int


@dataclass(eq=False)
class AudienceChanged(Event):
    """A post's mentions or groups have changed. The replies below it hold a copy of those."""

    kind, queue = JobKind.AUDIENCE, Queue.FOLLOW
    position: int
    # False if anyone may see the post anyway, so that its replies can wait for the job.
    is_restricted: bool
    mentioned_user_ids: Sequence[str] = ()


@dataclass(eq=False)
class PostsRewritten(Event):
    """They have changed in a way that no edit can, such as in their parent or their thread."""

    kind, queue = JobKind.REWRITTEN, Queue.IMPORT
    positions: Sequence[int]


@dataclass(eq=False)
class PostArrived(Event):
    """Deferred writes were waiting for it."""

    # There may be thousands of them, and this queue does not hold the watermark back.
    kind, queue = JobKind.RELEASE, Queue.REACTION
    post_id: str


@dataclass(eq=False)
class PostAwaited(Event):
    """Another transaction may have been storing this post, or deferring a write for it.

    It is never stored. See `deferred.queue_releases`.
    """

    post_id: str


@dataclass(eq=False)
class CountsChanged(Event):
    kind, queue = JobKind.COUNTS, Queue.IMPORT
    positions: Sequence[int]
    # The posts whose erasure has changed those counts.
    erased: Sequence[int] = ()


@dataclass(eq=False)
class Reacted(Event):
    """The user has added, changed or removed a reaction."""

    kind, queue = JobKind.REACTION, Queue.REACTION
    # The counts can wait for the worker's next poll, and are then compacted together.
    wakes_worker = False
    user_id: str
    position: int
    # The post's author.
    target: int


@dataclass(eq=False)
class SignalsChanged(Event):
    """The user's impressions or features have changed."""

    kind, queue = JobKind.SIGNALS, Queue.REACTION
    user_id: str


@dataclass(eq=False)
class Followed(Event):
    """The user's timeline lacks the target's earlier posts."""

    kind, queue = JobKind.FOLLOW, Queue.FOLLOW
    user_id: str
    target: int


@dataclass(eq=False)
class FollowsChanged(Event):
    """A follow of each user's has ended or changed. Timelines stay, since reads drop entries."""

    kind, queue = JobKind.VIEWERS, Queue.FOLLOW
    user_ids: Sequence[str]


@dataclass(eq=False)
class FollowsReplaced(Event):
    """So many follows have changed that rebuilding timelines costs less than backfilling them."""

    kind, queue = JobKind.RESET, Queue.IMPORT
    user_ids: Sequence[str]


@dataclass(eq=False)
class HidesChanged(Event):
    kind, queue = JobKind.HIDES, Queue.FOLLOW
    user_ids: Sequence[str]


@dataclass(eq=False)
class FeedsChanged(Event):
    """These feeds have been created or deleted, or have gained or lost a post."""

    kind, queue = JobKind.FEEDS, Queue.FOLLOW
    feed_ids: Sequence[str]


@dataclass(eq=False)
class BadgesChanged(Event):
    """These users have gained or lost a notification, or have read some."""

    kind, queue = JobKind.BADGES, Queue.FOLLOW
    user_ids: Sequence[str]


@dataclass(eq=False)
class UsersChanged(Event):
    """Their payloads or their counts have changed."""

    kind, queue = JobKind.USERS, Queue.REACTION
    user_ids: Sequence[str]


@dataclass(eq=False)
class PostsModerated(Event):
    """Or hidden as replies. It goes by ID, since another transaction may have been storing them."""

    kind, queue = JobKind.MODERATION, Queue.FOLLOW
    post_ids: Sequence[str]
    # The authors, and others who may see more of these posts than a stranger does.
    reader_ids: Sequence[str] = ()


@dataclass(eq=False)
class AccountChanged(Event):
    kind, queue = JobKind.ACCOUNT, Queue.ACCOUNT
    user_id: str
    author: int


class AccountDeleted(AccountChanged):
    pass


@dataclass(eq=False)
class PostsImported(Event):
    kind, queue = JobKind.IMPORTED_POSTS, Queue.IMPORT
    # The posts' authors and groups by route, their authors by ID, the posts that they reply to, and
    # their groups by ID.
    pushed_by: Sequence[int]
    pulled_from: Sequence[int]
    user_ids: Sequence[str]
    parents: Sequence[int]
    feed_ids: Sequence[str] = ()


@dataclass(eq=False)
class CountsImported(Event):
    kind, queue = JobKind.IMPORTED_COUNTS, Queue.IMPORT
    positions: Sequence[int]
    # Those whose reactions were imported.
    user_ids: Sequence[str] = ()


@dataclass(eq=False)
class SignalsImported(Event):
    kind, queue = JobKind.IMPORTED_SIGNALS, Queue.IMPORT
    positions: Sequence[int]
    user_ids: Sequence[str]


@dataclass(eq=False)
class ThreadsChanged(Event):
    """These posts have been hidden or shown again, and with them all that is below them."""

    kind, queue = JobKind.IMPORTED_THREADS, Queue.IMPORT
    positions: Sequence[int]


# The events that are whole in their job's subject.
STORED_WHOLE = {
    event.kind: event for event in Event.__subclasses__() if event not in (PostEvent, PostAwaited)
}


def event_of(job: Job) -> Event:
    return STORED_WHOLE[JobKind(job.kind)](**job.subject)
