"""The error that a failed call raises, with its status details unpacked."""

from contextlib import suppress
from typing import Any

import grpc
from google.protobuf.message import DecodeError
from google.rpc import error_details_pb2, status_pb2

from fanfold.v1 import feed_pb2

DROPPED = "CALL_DROPPED"

_FAILURES = {code.value[0]: code for code in grpc.StatusCode if code is not grpc.StatusCode.OK}


class FanfoldError(Exception):
    """A call failed, and any retries did too."""

    #: The `ErrorInfo` reason, such as INVALID_FIELD. Empty when the server did not answer.
    reason: str = ""
    #: The request field that was refused, or empty.
    field: str = ""
    #: How long the server asked the caller to wait, if it did.
    retry_after_seconds: float | None = None
    #: A write's ID. Repeat the write with it when the outcome is unknown.
    request_id: str = ""
    #: Where the call was sent.
    address: str = ""

    def __init__(self, code: grpc.StatusCode, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.code.name}: {self.message}"


class CursorExpiredError(FanfoldError):
    """Events after the cursor are no longer kept, so no retry can help.

    Rebuild whatever the events kept up to date, and start again without a cursor.
    """


def error_from(failure: grpc.RpcError) -> FanfoldError:
    if failure.code() is grpc.StatusCode.CANCELLED:
        return _dropped_error()
    error = FanfoldError(failure.code(), failure.details() or "")
    trailers: Any = failure.trailing_metadata() or ()
    for key, value in trailers:
        # A proxy may garble the details; the code and the message still stand.
        with suppress(DecodeError, ValueError):
            if key == "grpc-status-details-bin":
                _read_details(status_pb2.Status.FromString(value), error)
            elif key == "grpc-retry-pushback-ms" and int(value) >= 0:
                error.retry_after_seconds = int(value) / 1000
    if error.reason == "CURSOR_EXPIRED":
        expired = CursorExpiredError(error.code, error.message)
        vars(expired).update(vars(error))
        return expired
    return error


def error_from_result(part: feed_pb2.Error) -> FanfoldError:
    """Builds the error for one failed result of a batch."""
    error = FanfoldError(_FAILURES.get(part.code, grpc.StatusCode.UNKNOWN), part.message)
    error.reason, error.field = part.reason, part.field
    if part.HasField("retry_delay"):
        error.retry_after_seconds = max(0, part.retry_delay.ToNanoseconds() / 1e9)
    return error


def closed_error() -> FanfoldError:
    return FanfoldError(grpc.StatusCode.CANCELLED, "the client was closed")


def _dropped_error() -> FanfoldError:
    """The error for a call that a full or stopping server dropped.

    gRPC reports that as CANCELLED, which would suggest that the caller gave up. If the client
    itself was closed, `closed_error` replaces this one.
    """
    error = FanfoldError(
        grpc.StatusCode.UNAVAILABLE, "the server dropped the call: it is overloaded or stopping"
    )
    error.reason = DROPPED
    return error


def _read_details(status: status_pb2.Status, error: FanfoldError) -> None:
    for detail in status.details:
        if detail.Unpack(info := error_details_pb2.ErrorInfo()):
            error.reason = info.reason
        elif detail.Unpack(bad := error_details_pb2.BadRequest()) and bad.field_violations:
            error.field = bad.field_violations[0].field
        elif detail.Unpack(hint := error_details_pb2.RetryInfo()):
            error.retry_after_seconds = max(0, hint.retry_delay.ToNanoseconds() / 1e9)
