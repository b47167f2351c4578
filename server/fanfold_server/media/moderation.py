"""The moderation hook: an HTTP service of the app's, which allows or refuses each upload."""

import json
from collections.abc import Mapping
from urllib.parse import urlsplit

import aiohttp
import structlog

from fanfold_server.infra.errors import SetupError, Unavailable
from fanfold_server.infra.settings import Settings

log = structlog.get_logger()

_MAX_REPLY_BYTES = 1 << 16


class ModerationHook:
    def __init__(self, url: str, settings: Settings) -> None:
        if not _is_http(url):
            raise SetupError("moderation_url must be an http or https URL")
        token = settings.moderation_token
        self._url = url
        self._headers = {"Authorization": f"Bearer {token.get_secret_value()}"} if token else {}
        self._timeout = aiohttp.ClientTimeout(total=settings.moderation_timeout_seconds)

    async def allows(self, upload: Mapping[str, object]) -> bool:
        """Anything but a plain yes or no is `Unavailable`, and so is asked again."""
        try:
            async with aiohttp.request(
                "POST",
                self._url,
                json=upload,
                headers=self._headers,
                timeout=self._timeout,
                allow_redirects=False,
            ) as reply:
                if reply.status == 200:
                    return await _verdict(reply)
                cause = f"HTTP {reply.status}"
        except (aiohttp.ClientError, OSError, ValueError) as error:
            cause = type(error).__name__
        log.warning("the moderation hook gave no verdict", cause=cause)
        raise Unavailable("MODERATION_UNAVAILABLE", "the moderation hook is unavailable")


async def _verdict(reply: aiohttp.ClientResponse) -> bool:
    body = b""
    while chunk := await reply.content.read(_MAX_REPLY_BYTES - len(body)):
        body += chunk
    match json.loads(body):
        case {"allow": bool(allow)}:
            return allow
    raise ValueError


def _is_http(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname)
