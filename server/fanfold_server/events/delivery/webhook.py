"""Posts events to the operator's URL.

A request carries a batch. Keeping the order allows only one request at a time, so with one event in
each, a receiver that answers in 20 ms could take only 50 events a second.
"""

import asyncio
import hashlib
from collections.abc import Collection, Sequence
from contextlib import suppress

import aiohttp
from yarl import URL

from fanfold.v1 import admin_pb2 as pb
from fanfold_server.events.delivery.destinations import Name, NotDelivered
from fanfold_server.events.delivery.encoding import compact_json, fields_of
from fanfold_server.events.delivery.signing import Signer
from fanfold_server.infra.errors import SetupError
from fanfold_server.infra.settings import Settings
from fanfold_server.infra.telemetry.logs import describe

_PAYLOAD_TYPE = "fanfold.events"
_MAX_REPLY_BYTES = 1 << 16
_REPLY_BODY_SECONDS = 0.25


class Webhook:
    name = Name.WEBHOOK

    def __init__(self, url: str, settings: Settings) -> None:
        self._url = _checked_url(url)
        self._signer = Signer(settings.webhook_secrets)
        self.types: Collection[int] = [_event_type(it) for it in settings.webhook_event_types]
        self.batch_size = settings.webhook_batch_size
        self._session = aiohttp.ClientSession(
            headers={"Content-Type": "application/json", "User-Agent": "fanfold"},
            timeout=aiohttp.ClientTimeout(total=settings.webhook_timeout_seconds),
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
            # No proxy from the environment, and no password from .netrc.
            trust_env=False,
        )

    async def send(self, events: Sequence[pb.Event]) -> None:
        body = _payload(events)
        headers = self._signer.headers(_message_id(events), body)
        try:
            async with self._session.post(
                self._url, data=body, headers=headers, allow_redirects=False
            ) as reply:
                await _discard_body(reply)
        except (aiohttp.ClientError, OSError) as error:
            # The error's text may quote the URL, which may hold a password.
            raise NotDelivered(describe(error)) from None
        if not 200 <= reply.status < 300:
            raise NotDelivered(f"HTTP {reply.status}")

    async def close(self) -> None:
        await self._session.close()


def _payload(events: Sequence[pb.Event]) -> bytes:
    listed = [fields_of(event) for event in events]
    return compact_json(
        {"type": _PAYLOAD_TYPE, "timestamp": listed[0]["time"], "data": {"events": listed}}
    )


def _message_id(events: Sequence[pb.Event]) -> str:
    """Two requests have the same ID only if they have the same events."""
    digest = hashlib.sha256(" ".join(event.event_id for event in events).encode())
    return f"msg_{digest.hexdigest()[:32]}"


async def _discard_body(reply: aiohttp.ClientResponse) -> None:
    """Only the status counts. Reading a short body lets the connection be used again."""
    with suppress(aiohttp.ClientError, OSError, asyncio.IncompleteReadError):
        async with asyncio.timeout(_REPLY_BODY_SECONDS):
            await reply.content.readexactly(_MAX_REPLY_BYTES)


def _checked_url(text: str) -> URL:
    with suppress(ValueError):
        url = URL(text.strip())
        if url.scheme in ("http", "https") and url.host and url.port:
            return url
    raise SetupError("webhook_url must be an http or https URL")


def _event_type(name: str) -> int:
    with suppress(ValueError):
        if number := pb.EventType.Value(f"EVENT_TYPE_{name.upper().removeprefix('EVENT_TYPE_')}"):
            return number
    raise SetupError(f"webhook_event_types has {name!r}, which is not a type such as POST_CREATED")
