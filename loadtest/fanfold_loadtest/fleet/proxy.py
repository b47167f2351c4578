"""An address for Postgres or Redis that can be cut, frozen, or led to another server."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

# A socket's path, or a port on loopback.
Target = Path | int


class Proxy:
    def __init__(self, target: Target) -> None:
        # Where new connections go. Open ones stay where they are.
        self.target = target
        self.port = 0
        self._flowing = asyncio.Event()
        self._flowing.set()
        self._is_cut = False
        self._links: set[asyncio.Task[None]] = set()

    async def cut(self) -> None:
        """As when the server is killed: connections close, and new ones close at once."""
        self._is_cut = True
        for link in self._links:
            link.cancel()
        await asyncio.gather(*self._links, return_exceptions=True)

    def freeze(self) -> None:
        """As when the server is stopped: connections stay open, and nothing moves."""
        self._flowing.clear()

    def mend(self) -> None:
        self._is_cut = False
        self._flowing.set()

    async def switch_to(self, target: Target) -> None:
        """Open connections close."""
        await self.cut()
        self.target = target
        self.mend()

    def accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if self._is_cut:
            writer.close()
            return
        self._links.add(link := asyncio.create_task(self._link(reader, writer)))
        link.add_done_callback(self._links.discard)
        link.add_done_callback(lambda _: writer.close())

    async def _link(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError):
            far_reader, far_writer = await (
                asyncio.open_connection("127.0.0.1", self.target)
                if isinstance(self.target, int)
                else asyncio.open_unix_connection(self.target)
            )
            try:
                await asyncio.gather(self._copy(reader, far_writer), self._copy(far_reader, writer))
            finally:
                far_writer.close()

    async def _copy(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError):
            while data := await reader.read(1 << 16):
                await self._flowing.wait()
                if writer.is_closing():
                    break
                writer.write(data)
        writer.close()


@asynccontextmanager
async def proxying(target: Target) -> AsyncIterator[Proxy]:
    proxy = Proxy(target)
    async with await asyncio.start_server(proxy.accept, "127.0.0.1", 0) as server:
        proxy.port = server.sockets[0].getsockname()[1]
        try:
            yield proxy
        finally:
            await proxy.cut()
