"""Sends each HTTP request to a call, the health check or the demo's site, or refuses it."""

import math
from collections.abc import Sequence
from typing import Any

from starlette.middleware.cors import CORSMiddleware
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fanfold_server.api.dispatch import Rpc
from fanfold_server.api.http.backlog import Backlog
from fanfold_server.api.http.calls import ENCODINGS, Calls
from fanfold_server.api.http.errors import UnknownMethod, refusal
from fanfold_server.api.http.origins import Origins
from fanfold_server.infra.errors import InvalidArgument, PermissionDenied
from fanfold_server.infra.settings import Settings

_TIMEOUT = b"connect-timeout-ms"
# The headers that a call reads. Others, such as cookies, need not be text, and are not passed on.
_CALL_HEADERS = (
    *(b"authorization", b"content-type", b"content-length", b"traceparent", b"tracestate"),
    *(b"connect-protocol-version", _TIMEOUT),
    *(b"content-encoding", b"connect-content-encoding"),
)
_MAX_TIMEOUT_DIGITS = 10
_PREFLIGHT_SECONDS = 7_200


class Router:
    def __init__(
        self, rpcs: Sequence[Rpc], origins: Origins, backlog: Backlog, site: ASGIApp | None
    ) -> None:
        self.is_draining = False
        self._origins = origins
        self._backlog = backlog
        self._site = site
        by_path = {f"/{it.method.containing_service.full_name}/{it.method.name}": it for it in rpcs}
        calls: dict[str, Any] = {it.label: Calls(by_path, it) for it in ENCODINGS}
        # A form or a beacon can send none of these content types.
        unary = {f"application/{label}": app for label, app in calls.items()}
        stream = {f"application/connect+{label}": app for label, app in calls.items()}
        self._apps_by_path_and_type: dict[str, dict[str, ASGIApp]] = {
            path: stream if rpc.method.server_streaming else unary for path, rpc in by_path.items()
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = {name: value.decode("latin-1") for name, value in scope["headers"]}
        app = self._app_for(scope["method"], scope["path"], headers)
        if isinstance(app, Calls):
            await self._wait_for_a_turn(headers)
            scope["headers"] = [(it, headers[it].encode()) for it in _CALL_HEADERS if it in headers]
            send = _with_length(send)
        await app(scope, receive, send)

    async def _wait_for_a_turn(self, headers: dict[bytes, str]) -> None:
        """Takes the wait out of the call's timeout. Connect explains one that is malformed."""
        given = headers.get(_TIMEOUT, "")
        is_timed = given.isdecimal() and len(given) <= _MAX_TIMEOUT_DIGITS
        waited_seconds = await self._backlog.wait(int(given) / 1000 if is_timed else math.inf)
        if is_timed and 0 < waited_seconds < math.inf:
            headers[_TIMEOUT] = str(max(0, int(given) - math.ceil(waited_seconds * 1000)))

    def _app_for(self, method: str, path: str, headers: dict[bytes, str]) -> ASGIApp:
        try:
            self._origins.check(headers.get(b"origin"), headers.get(b"host", ""))
        except PermissionDenied as error:
            return refusal(403, error)
        if not (apps := self._apps_by_path_and_type.get(path)):
            return self._app_beside_the_calls(method, path)
        if method != "POST":
            return refusal(405, InvalidArgument("method", "must be POST"), {"allow": "POST"})
        content_type = headers.get(b"content-type", "").partition(";")[0].strip().lower()
        if content_type not in apps:
            error_415 = InvalidArgument("content-type", f"must be {' or '.join(sorted(apps))}")
            return refusal(415, error_415)
        return apps[content_type]

    def _app_beside_the_calls(self, method: str, path: str) -> ASGIApp:
        if method in ("GET", "HEAD"):
            if path == "/health":
                status, code = ("NOT_SERVING", 503) if self.is_draining else ("SERVING", 200)
                return JSONResponse({"status": status}, code)
            if self._site:
                return self._site
        advice = "no RPC has this path; one that does is /fanfold.v1.FeedService/GetHomeFeed"
        return refusal(404, UnknownMethod("METHOD_UNKNOWN", advice))


def _with_length(send: Send) -> Send:
    """Gives a reply that comes whole its length. uvicorn would chunk it, even over HTTP/1.0."""
    held: list[Message] = []

    async def send_with_length(message: Message) -> None:
        if message["type"] == "http.response.start":
            held.append(message)
            return
        if held:
            start = held.pop()
            if not message["more_body"]:
                start["headers"].append((b"content-length", b"%d" % len(message["body"])))
            await send(start)
        await send(message)

    return send_with_length


def with_cors(app: ASGIApp, settings: Settings) -> ASGIApp:
    if not settings.http_origins:
        return app
    return CORSMiddleware(
        app,
        allow_origins=settings.http_origins,
        allow_methods=["GET", "POST"],
        # An app's pages may add headers of their own, which a call ignores.
        allow_headers=["*"],
        allow_private_network=True,
        expose_headers=["retry-after"],
        max_age=_PREFLIGHT_SECONDS,
    )
