"""A change is what a caller asks for. A write is one attempt to make it, with its result."""

from collections.abc import Hashable, Sequence
from dataclasses import KW_ONLY, dataclass
from types import TracebackType
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from fanfold_server.events.reports import Act, LogEvent
from fanfold_server.events.requests import Request
from fanfold_server.events.types import Event
from fanfold_server.events.users import NOBODY
from fanfold_server.infra.errors import CallError, must_be_sent_again
from fanfold_server.infra.queues import LIVE_QUEUES, Queue


@dataclass
class Change:
    """Each subject defines its own kinds, beside the function that applies them."""

    # Who acts. It is empty if `apply` finds that out.
    user_id: str
    _: KW_ONLY
    request_id: str = ""
    # The app's `source_version`. With one, the app has judged the change already: no block, limit
    # or deleted user refuses it, and it loses to any higher version.
    version: int | None = None

    # The request's name for `user_id`.
    user_field: ClassVar[str] = "user_id"
    takes_deleted_user: ClassVar[bool] = False
    # It may take long, so other callers' writes do not share its transaction.
    is_slow: ClassVar[bool] = False
    # Its records are judged by the import, and its jobs must not hold the watermark back.
    is_import: ClassVar[bool] = False

    @staticmethod
    async def apply(transaction: Any, writes: "Sequence[Write[Any]]") -> None:
        """Makes many changes at once in a Transaction, as if they were made one after another."""
        raise TypeError("each kind of change has its own")

    def content(self) -> tuple[object, ...]:
        """What a retry must repeat. Its digest is stored, so its form cannot change."""
        return ()

    def users(self) -> dict[str, bool]:
        """The users that it names, each with whether their other writes must wait for it."""
        return {self.user_id: True} if self.user_id else {}

    def post_ids(self) -> Sequence[str]:
        return ()

    def owned(self) -> Sequence[Hashable]:
        """The things that no other change may name in the same call of `apply`."""
        return ()

    def reaches_far(self) -> bool:
        """Whether it can hide or show posts that it does not name."""
        return False


class NewJob(NamedTuple):
    event: Event
    queue: Queue
    # None for the next one.
    position: int | None = None


ChangeT = TypeVar("ChangeT", bound=Change, covariant=True)


class Write(Generic[ChangeT]):
    """In `with write:`, a CallError refuses this change and leaves the others to go on.

    So nothing may have been changed for it by then. An error outside such a block rolls the whole
    transaction back, and the changes are then made separately.
    """

    def __init__(self, change: ChangeT) -> None:
        self.change = change
        self.version = change.version
        self.users = change.users()
        self.user_id = change.user_id
        self.user = NOBODY
        # Set if this is a retry: the call that used its request ID first has committed.
        self.earlier: Request | None = None
        # Stored with the request ID, where a retry could not tell what the first call led to.
        self.outcome: str | None = None
        self.position: int | None = None
        self.result: Any = None
        self.error: Exception | None = None
        self.events: list[Event] = []
        self.jobs: list[NewJob] = []
        # Both are stored with the write. One that changes nothing has neither.
        self.logged: list[LogEvent] = []
        self.acts: list[Act] = []

    @property
    def viewer(self) -> int:
        """Whose sight of a post decides whether the change may name it. 0 if the app has judged."""
        return self.user.number if self.version is None else 0

    def emit(self, event: Event, queue: Queue | None = None, position: int | None = None) -> None:
        queue = queue or event.queue
        if self.change.is_import and queue in LIVE_QUEUES:
            queue = Queue.IMPORT
        self.events.append(event)
        self.jobs.append(NewJob(event, queue, position))

    def log(self, event: LogEvent) -> None:
        """Tells the app what has changed."""
        self.logged.append(event)

    def confirm(self, event: Event) -> None:
        """Refreshes the event's keys before the reply, and stores no job.

        A write that changes nothing needs this too: it may be the retry of a call that committed
        and then failed to reach Redis.
        """
        self.events.append(event)

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: TracebackType | None) -> bool:
        if not isinstance(error, CallError) or must_be_sent_again(error):
            return False
        self.error = error
        return True
