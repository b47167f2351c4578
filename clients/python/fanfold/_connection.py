"""What the sync and async clients share: their options and their channel."""

import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import grpc
from google.protobuf.message import Message

from fanfold._batch import MAX_REQUESTS
from fanfold._calls import Call
from fanfold._credentials import File, call_metadata, tls_from, variable
from fanfold._errors import DROPPED, FanfoldError, closed_error
from fanfold._retries import Attempts
from fanfold._target import target_of
from fanfold.v1 import admin_pb2, feed_pb2, testing_pb2

DEFAULT_ADDRESS = "127.0.0.1:50051"

_CHANNEL_OPTIONS: dict[str, int | str] = {
    # A page of long posts can pass gRPC's default of 4 MiB.
    "grpc.max_receive_message_length": 64 * 2**20,
    # gRPC's defaults, 1 s growing to 120 s, would fail calls long after a server is back.
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 2_000,
    # Lets a watch notice that its server's machine is gone. Servers allow a ping in 5 minutes.
    "grpc.keepalive_time_ms": 360_000,
    # Otherwise all of a process's clients share one connection, and so one server process.
    "grpc.use_local_subchannel_pool": 1,
}

PATHS_BY_REQUEST = {
    method.input_type.full_name: f"/{service.full_name}/{method.name}"
    for module in (feed_pb2, admin_pb2, testing_pb2)
    for service in module.DESCRIPTOR.services_by_name.values()
    for method in service.methods
}


class Connection(ABC):
    def __init__(
        self,
        address: str | None = None,
        *,
        token: str | None = None,
        use_tls: bool | None = None,
        server_ca_file: File = None,
        server_name: str | None = None,
        client_cert_file: File = None,
        client_key_file: File = None,
        timeout: float = 10,
        max_attempts: int = 5,
        channel_options: Mapping[str, int | str] | None = None,
        batch_home_feeds: bool = True,
        max_batch_size: int = 32,
    ) -> None:
        """Connects at the first call, to `address`, FANFOLD_ADDRESS or 127.0.0.1:50051.

        Calls are balanced over the healthy servers of a DNS name, or of `IP:PORT,IP:PORT`.

        `token` is an API key or a JWT. TLS is on if a file is given, or with `use_tls=True`, which
        alone trusts the public CAs. `server_name` is the name to expect in a server's certificate.
        Each of these defaults to its variable, such as FANFOLD_TOKEN. `token=""` sends none.

        `timeout` is the seconds that a call may take, retries included, unless the call gives its
        own. `max_attempts=1` turns retries off. `channel_options` are passed to gRPC.

        Concurrent home-feed reads share calls, up to `max_batch_size` in each, unless
        `batch_home_feeds` is False. Each keeps its own reply or error, deadline and retries.
        """
        if max_attempts < 1:
            raise ValueError("max_attempts must be 1 or more")
        if not 1 <= max_batch_size <= MAX_REQUESTS:
            raise ValueError(f"max_batch_size must be from 1 to {MAX_REQUESTS}")
        self.address = address or variable("address") or DEFAULT_ADDRESS
        self._target, routing = target_of(self.address)
        if server_name := server_name or variable("server_name"):
            routing = routing | {"grpc.default_authority": server_name}
        self._metadata = call_metadata(token)
        self._tls = tls_from(use_tls, server_ca_file, client_cert_file, client_key_file)
        self._timeout = _finite(timeout)
        self._max_attempts = max_attempts
        self._options = list({**_CHANNEL_OPTIONS, **routing, **(channel_options or {})}.items())
        self._senders: dict[type[Message], Any] = {}
        self._channel: Any = None
        # Every channel opened so far. One whose certificates were replaced may still carry calls.
        self._channels: list[Any] = []
        self._closed = False
        self._lock = threading.Lock()
        if batch_home_feeds:
            self._start_batching(max_batch_size)

    @abstractmethod
    def _start_batching(self, max_size: int) -> None: ...

    @abstractmethod
    def _open_channel(self) -> grpc.Channel | grpc.aio.Channel: ...

    def _sender(self, call: Call[Any], *, is_stream: bool = False) -> Any:
        request_type = type(call.request)
        with self._lock:
            if self._closed:
                raise ValueError("the client is closed")
            # Opened late, because an async channel belongs to the event loop that opens it.
            if self._channel is None:
                self._channel = self._open_channel()
                self._channels.append(self._channel)
            if request_type not in self._senders:
                make = self._channel.unary_stream if is_stream else self._channel.unary_unary
                self._senders[request_type] = make(
                    PATHS_BY_REQUEST[request_type.DESCRIPTOR.full_name],
                    request_serializer=request_type.SerializeToString,
                    response_deserializer=call.reply_type.FromString,
                )
            return self._senders[request_type]

    def _open_batch(self, call: Call[feed_pb2.StreamHomeFeedsResponse]) -> Any:
        send = self._sender(call, is_stream=True)
        return send(call.request, timeout=call.timeout, metadata=self._metadata)

    def _retire_channels(self) -> list[Any]:
        """Refuses further calls, and returns the channels to close."""
        with self._lock:
            self._closed = True
            return self._channels

    def _take_up_new_certificates(self) -> None:
        """Starts a new channel if the files changed, since a channel never rereads them."""
        with self._lock:
            if self._tls and self._tls.renew():
                self._channel, self._senders = None, {}

    def _attempts(self, call: Call[Any], *, is_stream: bool = False) -> Attempts:
        default = math.inf if is_stream else self._timeout
        timeout = default if call.timeout is None else _finite(call.timeout)
        return Attempts(timeout, self._max_attempts)

    def _about(self, call: Call[Any], error: FanfoldError) -> FanfoldError:
        if self._closed and error.reason == DROPPED:
            error = closed_error()
        error.address = self.address
        error.request_id = getattr(call.request, "request_id", "")
        return error

    def _pause_after(self, error: FanfoldError, call: Call[Any], attempts: Attempts) -> float:
        error = self._about(call, error)
        if self._closed:
            raise error from None
        if error.code is grpc.StatusCode.UNAVAILABLE and not error.reason:
            self._take_up_new_certificates()
        return attempts.pause_after(error)


def _finite(timeout: float) -> float:
    if not math.isfinite(timeout):
        raise ValueError("timeout must be a finite number of seconds")
    return timeout
