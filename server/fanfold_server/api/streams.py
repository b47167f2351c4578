"""Ends the streams that would otherwise never end: when a client is slow, or the server stops."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager

from fanfold_server.api.call import Call
from fanfold_server.infra.errors import Exhausted, Unavailable


class Streams:
    def __init__(self, patience_seconds: float) -> None:
        self._patience_seconds = patience_seconds
        self._open: set[asyncio.Timeout] = set()
        self._is_stopping = False

    @asynccontextmanager
    async def held(self) -> AsyncIterator[None]:
        """Wraps a long-lived stream, and ends it with Unavailable when the server stops."""
        try:
            async with asyncio.timeout(0 if self._is_stopping else None) as stop:
                self._open.add(stop)
                try:
                    yield
                finally:
                    self._open.discard(stop)
        except TimeoutError:
            raise Unavailable("SERVER_STOPPING", "the server is stopping") from None

    async def send(self, call: Call, message: bytes) -> None:
        """Fails if the client's flow control blocks the write for too long."""
        try:
            async with asyncio.timeout(self._patience_seconds):
                await call.write(message)
        except TimeoutError:
            raise Exhausted("TOO_SLOW", "the client stopped reading", retry_seconds=1) from None

    async def send_all(self, call: Call, messages: AsyncGenerator[bytes, None]) -> None:
        async with aclosing(messages):
            async for message in messages:
                await self.send(call, message)

    def stop(self) -> None:
        self._is_stopping = True
        for stream in self._open:
            if not stream.expired():
                stream.reschedule(0)
