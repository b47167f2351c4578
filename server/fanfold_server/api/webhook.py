"""The HTTP listener to which a bucket posts its events."""

import hmac
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web

from fanfold_server.infra.addresses import host_and_port
from fanfold_server.infra.errors import InvalidArgument, SetupError, Unavailable
from fanfold_server.infra.settings import Settings
from fanfold_server.media.writes import UploadWrites

_MAX_BODY_BYTES = 1 << 20
_MIN_KEY_CHARACTERS = 32
_LAST_REQUESTS_SECONDS = 2


@asynccontextmanager
async def listening(listen: str, uploads: UploadWrites, settings: Settings) -> AsyncIterator[None]:
    keys = [key.get_secret_value().encode() for key in settings.bucket_events_keys]
    if not keys or min(map(len, keys)) < _MIN_KEY_CHARACTERS:
        raise SetupError(
            f"bucket_events_listen needs bucket_events_keys of {_MIN_KEY_CHARACTERS} characters "
            "or more"
        )

    async def take(request: web.Request) -> web.Response:
        header = request.headers.get("Authorization", "").encode(errors="replace")
        if not any(hmac.compare_digest(header, b"Bearer " + key) for key in keys):
            raise web.HTTPUnauthorized(headers={"WWW-Authenticate": "Bearer"})
        try:
            await uploads.take_notification(await request.read())
        except InvalidArgument as error:
            raise web.HTTPBadRequest(text=str(error)) from None
        except Unavailable as error:
            raise web.HTTPServiceUnavailable(text=str(error)) from None
        return web.Response()

    app = web.Application(client_max_size=_MAX_BODY_BYTES)
    app.router.add_post("/", take)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=_LAST_REQUESTS_SECONDS)
    await runner.setup()
    try:
        site = web.TCPSite(runner, *host_and_port(listen), reuse_port=settings.processes > 1)
        try:
            await site.start()
        except OSError:
            problem = "is it taken, or not this machine's?"
            raise SetupError(f"cannot listen for bucket events on {listen}: {problem}") from None
        yield
    finally:
        await runner.cleanup()
