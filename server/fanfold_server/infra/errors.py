"""Failures whose text is written for a caller or an operator."""

from typing import ClassVar

from grpc import StatusCode


class SetupError(Exception):
    """A command cannot start or go on. The message says what to change."""


class CallError(Exception):
    """Ends a call with its status. Any other exception's text is kept from the client."""

    status: ClassVar[StatusCode] = StatusCode.INTERNAL

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class InvalidArgument(CallError):
    status = StatusCode.INVALID_ARGUMENT

    def __init__(self, field: str, problem: str) -> None:
        super().__init__("INVALID_FIELD", f"{field} {problem}")
        self.field = field
        self.problem = problem


class NotFound(CallError):
    status = StatusCode.NOT_FOUND


class PostNotFound(NotFound):
    def __init__(self, field: str = "post_id") -> None:
        super().__init__("POST_NOT_FOUND", f"{field} names no post that can be seen")


class UserNotFound(NotFound):
    def __init__(self) -> None:
        super().__init__("USER_NOT_FOUND", "user_id names no user who can be seen")


class FeedNotFound(NotFound):
    def __init__(self, field: str = "feed_id") -> None:
        super().__init__("FEED_NOT_FOUND", f"{field} names no feed that can be seen")


class AlreadyExists(CallError):
    status = StatusCode.ALREADY_EXISTS


class PermissionDenied(CallError):
    status = StatusCode.PERMISSION_DENIED


class NotTheOwner(PermissionDenied):
    def __init__(self) -> None:
        super().__init__("NOT_THE_OWNER", "only a feed's owner can do this")


class FailedPrecondition(CallError):
    status = StatusCode.FAILED_PRECONDITION


class UserDeleted(FailedPrecondition):
    def __init__(self, field: str) -> None:
        super().__init__("USER_DELETED", f"{field} names a user who was deleted")


class FeedDeleted(FailedPrecondition):
    """For a record of an import. To any other call a deleted feed is not found."""

    def __init__(self) -> None:
        super().__init__("FEED_DELETED", "feed_id names a feed that was deleted")


class WrongKindOfFeed(FailedPrecondition):
    def __init__(self, field: str, kind: str) -> None:
        super().__init__("WRONG_KIND_OF_FEED", f"{field} must name a {kind}")


class RequestIdReused(InvalidArgument):
    def __init__(self) -> None:
        super().__init__("request_id", "was already used for a different write")


class PostIdTaken(AlreadyExists):
    def __init__(self) -> None:
        super().__init__("POST_ID_TAKEN", "post_id belongs to another post")


class FeedIdTaken(AlreadyExists):
    def __init__(self) -> None:
        super().__init__("FEED_ID_TAKEN", "feed_id belongs to another feed")


class Blocked(PermissionDenied):
    def __init__(self, other: str = "target_id") -> None:
        super().__init__("BLOCKED", f"a block stands between user_id and {other}")


class TimeIsFull(FailedPrecondition):
    def __init__(self) -> None:
        super().__init__("TIME_FULL", "too many posts have this millisecond as their create_time")


class AlreadyReposted(AlreadyExists):
    def __init__(self) -> None:
        super().__init__("ALREADY_REPOSTED", "the author has reposted this already")


class Conflict(AlreadyExists):
    """A record of an import disagrees with what is stored."""

    def __init__(self, message: str) -> None:
        super().__init__("CONFLICT", message)


class NewerWrite(FailedPrecondition):
    """A record of an import would undo a later write."""

    def __init__(self, what_it_did: str) -> None:
        super().__init__("NEWER_WRITE", f"a later write {what_it_did}")


class ReplyToItself(InvalidArgument):
    def __init__(self) -> None:
        super().__init__("post_id", "begins the thread of the post that it replies to or reposts")


class MediaNotConfigured(FailedPrecondition):
    def __init__(self) -> None:
        message = "this server takes no uploads: it has no S3 bucket (FANFOLD_S3_BUCKET)"
        super().__init__("MEDIA_NOT_CONFIGURED", message)


class UploadNotFound(NotFound):
    def __init__(self, field: str = "upload_id") -> None:
        super().__init__("UPLOAD_NOT_FOUND", f"{field} names none of this user's uploads")


class DeadlineExceeded(CallError):
    """For one read of a batch. gRPC itself ends a whole call."""

    status = StatusCode.DEADLINE_EXCEEDED

    def __init__(self) -> None:
        super().__init__("DEADLINE_EXCEEDED", "the read's time is up")


class Unavailable(CallError):
    """Postgres or Redis cannot answer now. Trying again later is safe."""

    status = StatusCode.UNAVAILABLE

    @property
    def cause(self) -> str:
        """For an operator, and never for a caller."""
        return str(self.__cause__) or type(self.__cause__).__name__


class PostUnavailable(Unavailable):
    def __init__(self) -> None:
        super().__init__("POST_UNAVAILABLE", "a post cannot be read")


class Raced(Unavailable):
    def __init__(self) -> None:
        super().__init__("RACED", "another write took the same place at the same moment")


class Exhausted(CallError):
    """Refused before any work was done."""

    status = StatusCode.RESOURCE_EXHAUSTED

    def __init__(self, reason: str, message: str, retry_seconds: float) -> None:
        super().__init__(reason, message)
        self.retry_seconds = retry_seconds


class Overloaded(Exhausted, Unavailable):
    def __init__(self) -> None:
        super().__init__("OVERLOADED", "the server is overloaded", retry_seconds=0.5)


def must_be_sent_again(error: BaseException | None) -> bool:
    """Whether the failure is the server's, and says nothing about the write."""
    return isinstance(error, Unavailable | Exhausted)


class Unauthenticated(CallError):
    status = StatusCode.UNAUTHENTICATED


class CursorExpired(CallError):
    status = StatusCode.OUT_OF_RANGE

    def __init__(self) -> None:
        advice = "an empty cursor starts at the oldest that is kept"
        super().__init__("CURSOR_EXPIRED", f"events after this cursor have been dropped; {advice}")


class ReplyFull(Exhausted):
    def __init__(self) -> None:
        super().__init__("REPLY_FULL", "the batch's reply is full: ask for this again", 0)
