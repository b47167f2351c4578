"""The Python client's calls over a thin channel, for greenlets.

grpcio under gevent takes a thread for each call, and two thirds of the CPU that the server does. On
a machine that they share, the run would measure that.
"""

import asyncio
from typing import cast

import gevent  # type: ignore[import-untyped]
from gevent import socket
from gevent.event import AsyncResult  # type: ignore[import-untyped]
from gevent.queue import Queue  # type: ignore[import-untyped]
from grpc import StatusCode

from fanfold import Client, FanfoldError
from fanfold._calls import Call, Reply
from fanfold._connection import PATHS_BY_REQUEST
from fanfold._credentials import variable
from fanfold_loadtest.thin_channel import ThinChannel

_READ_BYTES = 1 << 16


class _Link:
    """A socket, in the shape of the asyncio transport that the thin channel expects."""

    def __init__(self, address: str) -> None:
        host, _, port = address.rpartition(":")
        self._socket = socket.create_connection((host.strip("[]"), int(port)))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._unsent = Queue()
        self.write = self._unsent.put
        self.channel = ThinChannel(address, variable("token"), lambda flush: flush())
        self.channel.connection_made(cast(asyncio.Transport, self))
        self._pumps = [gevent.spawn(self._send), gevent.spawn(self._receive)]

    def is_closing(self) -> bool:
        return any(pump.dead for pump in self._pumps)

    def close(self) -> None:
        gevent.killall(self._pumps)
        self._socket.close()

    def _send(self) -> None:
        for data in self._unsent:
            self._socket.sendall(data)

    def _receive(self) -> None:
        try:
            while data := self._socket.recv(_READ_BYTES):
                self.channel.data_received(data)
        finally:
            self.channel.connection_lost(None)


class GreenClient(Client):
    """Plain text, one connection and no retries."""

    def __init__(self, address: str, timeout: float) -> None:
        super().__init__(address, timeout=timeout)
        self._link = _Link(address)

    def close(self) -> None:
        self._link.close()

    def _send(self, call: Call[Reply]) -> Reply:
        if self._link.is_closing():
            raise FanfoldError(StatusCode.UNAVAILABLE, "the connection has ended")
        path, answer = PATHS_BY_REQUEST[call.request.DESCRIPTOR.full_name], AsyncResult()
        self._link.channel.start(path, call.request.SerializeToString(), self._timeout, answer.set)
        if (reply := answer.wait(self._timeout)) is None:
            raise FanfoldError(StatusCode.DEADLINE_EXCEEDED, "no reply came")
        if reply.status is not StatusCode.OK:
            raise FanfoldError(reply.status, "the call failed")
        return call.reply_type.FromString(reply.message)
