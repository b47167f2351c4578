"""One RPC of a service that a read can do without: a hard deadline, a breaker and no retry."""

import asyncio
import time
from abc import ABC, abstractmethod
from typing import ClassVar, Generic, Self, TypeVar

import grpc
from google.protobuf.message import Message

from fanfold_server.infra import deadline
from fanfold_server.infra.errors import SetupError
from fanfold_server.infra.outside.breaker import Breaker, Permit
from fanfold_server.infra.outside.channel import open_channel, services_tls
from fanfold_server.infra.settings import Settings
from fanfold_server.infra.tasks import Background
from fanfold_server.infra.telemetry import metrics
from fanfold_server.infra.telemetry.logs import describe
from fanfold_server.infra.telemetry.recent_latency import RecentLatency

Request = TypeVar("Request", bound=Message)
Answer = TypeVar("Answer")


class BadReply(Exception):
    """The service broke its contract. The reason is logged, so it never quotes the reply."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


class OptionalService(ABC, Generic[Request, Answer]):
    """A client of one RPC.

    Each call is a task of its own, which runs to its reply or its deadline even if the read is
    cancelled. So the breaker learns every outcome, and an impatient reader cannot open it or leave
    it stuck.
    """

    name: ClassVar[str]
    path: ClassVar[str]

    def __init__(self, address: str | None, deadline_ms: float, settings: Settings) -> None:
        if address is None:
            raise SetupError(f"{self.name}_address is not set")
        self.latency = RecentLatency()
        self._address = address
        self._deadline_seconds = deadline_ms / 1000
        self._settings = settings
        self._breaker = Breaker(self.name, settings.breaker_failures, settings.breaker_seconds)
        self._calls = Background()

    async def __aenter__(self) -> Self:
        self._tls = services_tls(self._settings)
        self._connect()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._calls.close()
        await self._channel.close(None)

    @property
    def is_available(self) -> bool:
        """Whether a call made now would be sent."""
        return self._breaker.would_admit

    def begin(self, request: Request) -> asyncio.Task[Answer | None] | None:
        """Sends the call unless the breaker is open. Nobody need wait for it."""
        permit = self._breaker.admit()
        return self._calls.spawn(self._attempt(request, permit)) if permit else None

    async def finish(self, call: asyncio.Task[Answer | None] | None) -> Answer | None:
        """None if the call failed or was not sent, or if the reader cannot wait for it."""
        if call is None:
            return None
        if not call.done():
            # gRPC ends the call at its deadline. A timer of the same length here would throw away
            # a reply that came in time while this process was busy.
            await asyncio.wait([call], timeout=deadline.patience(2 * self._deadline_seconds))
        return call.result() if call.done() and not call.cancelled() else None

    @abstractmethod
    def _accept(self, request: Request, reply: bytes) -> Answer:
        """Parses and checks a reply. Any exception makes the call a failure."""

    def _connect(self) -> None:
        self._tls_in_use = self._tls.current() if self._tls else None
        self._channel = open_channel(self._address, self._tls_in_use)
        self._send: grpc.aio.UnaryUnaryMultiCallable[bytes, bytes]
        self._send = self._channel.unary_unary(self.path)

    async def _attempt(self, request: Request, permit: Permit) -> Answer | None:
        if self._tls and self._tls.current() is not self._tls_in_use:
            # The CA file has changed, and a channel keeps the certificates that it was opened with.
            self._calls.spawn(self._channel.close(2 * self._deadline_seconds))
            self._connect()
        started = time.monotonic()
        try:
            reply = await self._send(request.SerializeToString(), timeout=self._deadline_seconds)
            answer = self._accept(request, reply)
        except grpc.aio.AioRpcError as error:
            self._breaker.failed(permit, error.code().name)
        except Exception as error:
            self._breaker.failed(permit, describe(error))
        else:
            self._breaker.succeeded(permit)
            return answer
        finally:
            self.latency.record(seconds := time.monotonic() - started)
            metrics.SERVICE_SECONDS.labels(self.name).observe(seconds)
        return None
