"""HTTP written by hand, for the requests that a client library would not send."""

import asyncio
import json
from contextlib import asynccontextmanager, suppress
from typing import NamedTuple

import h11

from fanfold_server.infra.addresses import host_and_port

FEEDS = "/fanfold.v1.FeedService"


class Reply(NamedTuple):
    status: int
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def reason(self):
        return self.json["details"][0]["debug"]["reason"]

    @property
    def field(self):
        return self.json["details"][1]["debug"]["fieldViolations"][0]["field"]


def request(path=f"{FEEDS}/GetHomeFeed", body='{"userId": "reader"}', method="POST", **headers):
    """A header's name has `_` for `-`, and one that is None is left out."""
    body = body.encode() if isinstance(body, str) else body
    usual = {"host": "127.0.0.1", "content_type": "application/json", "content_length": len(body)}
    given = {name: it for name, it in (usual | headers).items() if it is not None}
    lines = [f"{name.replace('_', '-')}: {value}" for name, value in given.items()]
    return "\r\n".join([f"{method} {path} HTTP/1.1", *lines, "", ""]).encode("latin-1") + body


class Connection:
    def __init__(self, reader, writer):
        self.reader, self.writer = reader, writer

    async def reply(self):
        parser = h11.Connection(h11.CLIENT)
        parser.send(h11.Request(method="GET", target="/", headers=[("host", "any")]))
        parser.receive_data(await self.reader.readuntil(b"\r\n\r\n"))
        head, body = parser.next_event(), b""
        while not isinstance(event := parser.next_event(), h11.EndOfMessage):
            if event is h11.NEED_DATA:
                parser.receive_data(await self.reader.read(1 << 16))
            else:
                body += event.data
        return Reply(head.status_code, {a.decode(): b.decode() for a, b in head.headers}, body)

    async def ask(self, data):
        self.writer.write(data)
        return await self.reply()

    async def is_closed(self):
        with suppress(ConnectionResetError):
            return await self.reader.read() == b""
        return True


@asynccontextmanager
async def connected(api, **options):
    host, port = host_and_port(api.parts.http_address)
    reader, writer = await asyncio.open_connection(host, port, **options)
    try:
        yield Connection(reader, writer)
    finally:
        writer.transport.abort()


async def ask(api, *parts, **headers):
    async with connected(api) as connection:
        return await connection.ask(request(*parts, **headers))
