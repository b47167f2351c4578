"""Sends each HTTP request to a call, the health check or the demo's site, or refuses it."""

from collections.abc import Sequence
from typing import Any

from starlette.middleware.cors import CORSMiddleware
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from fanfold_server.api.dispatch import Rpc
from fanfold_server.api.http.calls import ENCODINGS, Calls
from fanfold_server.api.http.errors import UnknownMethod, refusal
from fanfold_server.api.http.origins import Origins
from fanfold_server.infra.errors import InvalidArgument, PermissionDenied
from fanfold_server.infra.settings import Settings

# The headers that a call reads. Others, such as cookies, need not be text, and are not passed on.
_CALL_HEADERS = (
    *(b"authorization", b"content-type", b"content-length", b"traceparent", b"tracestate"),
    *(b"connect-protocol-version", b"connect-timeout-ms"),
    *(b"content-encoding", b"connect-content-encoding"),
)
_PREFLIGHT_SECONDS = 7_200


class Router:
    def __init__(self, rpcs: Sequence[Rpc], origins: Origins, site: ASGIApp | None) -> None:
        self.is_draining = False
        self._origins = origins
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
        await self._app_for(scope)(scope, receive, send)

    def _app_for(self, scope: Scope) -> ASGIApp:
        headers = {name: value.decode("latin-1") for name, value in scope["headers"]}
        try:
            self._origins.check(headers.get(b"origin"), headers.get(b"host", ""))
        except PermissionDenied as error:
            return refusal(403, error)
        method, path = scope["method"], scope["path"]
        if not (apps := self._apps_by_path_and_type.get(path)):
            return self._app_beside_the_calls(method, path)
        if method != "POST":
            return refusal(405, InvalidArgument("method", "must be POST"), {"allow": "POST"})
        content_type = headers.get(b"content-type", "").partition(";")[0].strip().lower()
        if content_type not in apps:
            error_415 = InvalidArgument("content-type", f"must be {' or '.join(sorted(apps))}")
            return refusal(415, error_415)
        scope["headers"] = [(it, headers[it].encode()) for it in _CALL_HEADERS if it in headers]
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
