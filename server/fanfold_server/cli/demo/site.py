"""Serves the files of the demo's web page. The page itself calls the public HTTP API."""

from pathlib import Path

from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # The browser then refuses to parse any string as HTML, so a post cannot become markup.
    "require-trusted-types-for 'script'",
)
# The server adds `x-content-type-options: nosniff` to every reply.
_HEADERS = {
    "content-security-policy": "; ".join(_POLICY),
    "x-frame-options": "DENY",
    "referrer-policy": "no-referrer",
    # Otherwise a browser could mix the modules of two releases.
    "cache-control": "no-cache",
}


def demo_site() -> ASGIApp:
    page = StaticFiles(directory=Path(__file__).with_name("page"), html=True)
    files = Starlette(routes=[Mount("/", page)])

    async def site(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await files(scope, receive, send_with_headers)

    return site
