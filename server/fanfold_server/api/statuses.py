"""What a caller is told of a failure."""

from datetime import timedelta

import structlog
from google.protobuf.message import Message
from google.rpc import error_details_pb2

from fanfold.v1 import feed_pb2
from fanfold_hotpath import need
from fanfold_hotpath.tokens import ForgedToken
from fanfold_server.infra.errors import (
    CallError,
    Exhausted,
    FeedNotFound,
    InvalidArgument,
    PostNotFound,
)
from fanfold_server.infra.telemetry import metrics

log = structlog.get_logger()


def for_caller(error: Exception, method: str) -> CallError:
    if isinstance(error, ForgedToken):
        error = InvalidArgument(error.field, "was not issued for this user and request")
    elif isinstance(error, need.NotFound):
        error = FeedNotFound() if error.field == "feed_id" else PostNotFound(error.field)
    elif not isinstance(error, CallError):
        log.error("a call failed", method=method, exc_info=error)
        error = CallError("INTERNAL", "internal error; see the server's log")
    metrics.RPC_ERRORS.labels(method, error.status.name).inc()
    return error


def details_of(error: CallError) -> list[Message]:
    details: list[Message] = [error_details_pb2.ErrorInfo(reason=error.reason, domain="fanfold")]
    if isinstance(error, InvalidArgument):
        violation = {"field": error.field, "description": error.problem}
        details.append(error_details_pb2.BadRequest(field_violations=[violation]))
    if isinstance(error, Exhausted):
        pause = timedelta(seconds=error.retry_seconds)
        details.append(error_details_pb2.RetryInfo(retry_delay=pause))
    return details


def as_message(error: CallError) -> feed_pb2.Error:
    """The error as a message, for one item of a batch."""
    message = feed_pb2.Error(code=error.status.value[0], message=str(error), reason=error.reason)
    if isinstance(error, InvalidArgument):
        message.field = error.field
    if isinstance(error, Exhausted):
        message.retry_delay.FromTimedelta(timedelta(seconds=error.retry_seconds))
    return message
