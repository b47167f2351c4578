"""A failure as Connect sends it: a code, a message, and details with a readable copy."""

import base64
from typing import Any

import protobuf
from connectrpc.code import Code
from connectrpc.errors import ConnectError
from google.protobuf.message import Message
from grpc import StatusCode
from starlette.responses import JSONResponse

from fanfold_server.api.http.json_mapping import class_of
from fanfold_server.api.statuses import details_of
from fanfold_server.infra.errors import CallError


class TooLarge(CallError):
    """It has no retry hint, since the same request would fail again."""

    status = StatusCode.RESOURCE_EXHAUSTED


class UnknownMethod(CallError):
    status = StatusCode.UNIMPLEMENTED


class TooSlow(CallError):
    status = StatusCode.DEADLINE_EXCEEDED


def as_connect_error(error: CallError) -> ConnectError:
    return ConnectError(Code[error.status.name], str(error), map(_converted, details_of(error)))


def refusal(status: int, error: CallError, headers: dict[str, str] | None = None) -> JSONResponse:
    """For a request that is refused before it counts as a call. It has a call's shape of error."""
    details = [
        {
            "type": detail.DESCRIPTOR.full_name,
            "value": base64.b64encode(detail.SerializeToString()).decode().rstrip("="),
            "debug": protobuf.message_to_json_value(_converted(detail)),
        }
        for detail in details_of(error)
    ]
    body = {"code": Code[error.status.name].value, "message": str(error), "details": details}
    return JSONResponse(body, status, headers)


def _converted(detail: Message) -> protobuf.Message:
    descriptor: Any = detail.DESCRIPTOR
    return class_of(descriptor).from_binary(detail.SerializeToString())
