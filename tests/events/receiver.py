"""A webhook's receiver, on loopback."""

import asyncio
import json
import os
from base64 import b64encode
from contextlib import asynccontextmanager
from dataclasses import dataclass

from aiohttp import web
from standardwebhooks import Webhook

from tests.support.waiting import eventually


def new_secret():
    return f"whsec_{b64encode(os.urandom(32)).decode()}"


@dataclass
class Request:
    path: str
    headers: dict
    body: bytes

    @property
    def post_ids(self):
        return [event.get("post_id") for event in json.loads(self.body)["data"]["events"]]


class Receiver:
    def __init__(self):
        self.url = None
        self.secret = new_secret()
        self.requests = []
        # The events of the requests that it verified and accepted.
        self.events = []
        self.status = 204
        # While this is clear, requests hang.
        self.answering = asyncio.Event()
        self.answering.set()
        # If set, it answers each request that is accepted.
        self.reply = None

    @property
    def settings(self):
        return {"webhook_url": self.url, "webhook_secrets": self.secret}

    @property
    def post_ids(self):
        return [it["post_id"] for it in self.events if it["type"] == "EVENT_TYPE_POST_CREATED"]

    async def gets(self, post_id):
        await eventually(lambda: post_id in self.post_ids)

    async def handle(self, request):
        received = Request(request.path, dict(request.headers), await request.read())
        self.requests.append(received)
        payload = Webhook(self.secret).verify(received.body, received.headers)
        await self.answering.wait()
        if self.status >= 300:
            return web.Response(status=self.status, headers={"Location": "/elsewhere"})
        self.events += payload["data"]["events"]
        return await self.reply(request) if self.reply else web.Response(status=self.status)


@asynccontextmanager
async def receiving(ssl_context=None):
    receiver = Receiver()
    # A request whose sender has given up is dropped, and so is never counted as accepted.
    server = web.Server(receiver.handle, handler_cancellation=True)
    runner = web.ServerRunner(server, shutdown_timeout=0.01)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=ssl_context).start()
        scheme = "https" if ssl_context else "http"
        receiver.url = f"{scheme}://127.0.0.1:{runner.addresses[0][1]}/events"
        yield receiver
    finally:
        await runner.cleanup()


async def listed_events(api):
    """What ListEvents gives, to compare a destination with."""
    pages = [await api.call("ListEvents", page_size=1_000)]
    while not pages[-1].caught_up:
        pages.append(await api.call("ListEvents", page_size=1_000, cursor=pages[-1].cursor))
    return [event for page in pages for event in page.events]


async def has_caught_up(site):
    """Every destination's cursor is past every event."""
    return await site.sql.fetchval(
        """SELECT bool_and(delivered >= newest) AND NOT EXISTS (SELECT FROM fanfold.new_events)
           FROM fanfold.destinations, fanfold.event_log"""
    )
