"""Routes calls to handlers that can be replaced while the listener stays open."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from contextlib import aclosing
from types import SimpleNamespace
from typing import Any, TypeVar

from google.protobuf.descriptor import ServiceDescriptor
from pydantic.alias_generators import to_snake

from fanfold_server.api.dispatch import handler_named
from fanfold_server.infra.errors import Unavailable

Reply = TypeVar("Reply")
Handler = Callable[[Any], Any]


class _Connected:
    """One set of handlers, and the calls that wait for them."""

    def __init__(self, handlers: dict[str, Handler]) -> None:
        self.handlers = handlers
        self.calls: set[asyncio.Task[Any]] = set()

    def handler(self, name: str) -> Handler:
        if not self.handlers:
            raise _restarting()
        return self.handlers[name]

    async def wait_for(self, reply: Awaitable[Reply]) -> Reply:
        task = asyncio.current_task()
        assert task
        self.calls.add(task)
        try:
            return await reply
        except asyncio.CancelledError:
            if self.handlers or task.uncancel():
                raise
            raise _restarting() from None
        finally:
            self.calls.discard(task)


class Switchboard:
    def __init__(self, services: Sequence[ServiceDescriptor]) -> None:
        self._connected = _Connected({})
        self._names = [to_snake(method.name) for it in services for method in it.methods]
        # The listener binds to these stand-ins, which forward to whichever handlers are connected.
        self.handlers = {service: [self._stand_in(service)] for service in services}

    def connect(self, handlers: Sequence[object]) -> None:
        self._connected = _Connected({name: handler_named(name, handlers) for name in self._names})

    def disconnect(self) -> None:
        """The calls under way fail, as do new ones until other handlers are connected."""
        self._connected.handlers = {}
        for task in self._connected.calls:
            task.cancel()

    def _stand_in(self, service: ServiceDescriptor) -> object:
        kinds = {to_snake(method.name): method.server_streaming for method in service.methods}
        return SimpleNamespace(
            **{name: (self._stream if it else self._unary)(name) for name, it in kinds.items()}
        )

    def _unary(self, name: str) -> Handler:
        return lambda request: self._connected.wait_for(self._connected.handler(name)(request))

    def _stream(self, name: str) -> Handler:
        async def stream(request: Any) -> AsyncGenerator[Any, None]:
            connected = self._connected
            async with aclosing(connected.handler(name)(request)) as replies:
                while (reply := await connected.wait_for(anext(replies, None))) is not None:
                    yield reply
                    if not connected.handlers:
                        raise _restarting()

        return stream


def _restarting() -> Unavailable:
    return Unavailable("POSTGRES_UNAVAILABLE", "the server is starting afresh on another Postgres")
