"""A gRPC caller that costs a few microseconds a call, for loading a server from its own machine.

A grpcio client costs as much as the server that it calls, so it could never saturate one. This
speaks just enough HTTP/2 for calls with one small request, in plain text, with no retries.
"""

import asyncio
import struct
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import NamedTuple, cast

import hpack
from grpc import StatusCode

_PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
_DATA, _HEADERS, _RESET, _SETTINGS, _PING, _WINDOW_UPDATE = 0, 1, 3, 4, 6, 8
_END_STREAM = _ACK = 1
_END_HEADERS = 4
_INITIAL_WINDOW_SIZE = 4
_WINDOW_BYTES = 1 << 30
_DEFAULT_WINDOW_BYTES = 65_535
_MAX_FRAME_BYTES = 16_384
# The length's 24 bits and the type share the first word.
_FRAME = struct.Struct(">IBI")
_MESSAGE = struct.Struct(">BI")
_STATUSES = {str(code.value[0]): code for code in StatusCode}


class Reply(NamedTuple):
    status: StatusCode
    message: bytes = b""
    has_retry_hint: bool = False


def _frame(kind: int, flags: int, stream: int, payload: bytes = b"") -> bytes:
    return _FRAME.pack(len(payload) << 8 | kind, flags, stream) + payload


def _only_refers_to_the_table(block: bytes) -> bool:
    """Whether a header block only refers to HPACK's table.

    Such a block leaves the table unchanged, so its decoding can be reused until another block
    changes the table.
    """
    return all(0x80 < byte < 0xFF for byte in block)


class ThinChannel(asyncio.Protocol):
    def __init__(
        self,
        authority: str,
        token: str | None,
        soon: Callable[[Callable[[], None]], object],
        call_window_bytes: int = _WINDOW_BYTES,
    ) -> None:
        """`soon` runs a function, now or once more calls have had the chance to start."""
        self._call_window_bytes = call_window_bytes
        self._common = [(":method", "POST"), (":scheme", "http"), (":authority", authority)]
        self._metadata = [("content-type", "application/grpc"), ("te", "trailers")]
        if token:
            self._metadata.append(("authorization", f"Bearer {token}"))
        self._encoder, self._decoder = hpack.Encoder(), hpack.Decoder()
        self._encoded: dict[tuple[str, float], bytes] = {}
        self._decoded: dict[bytes, dict[str, str]] = {}
        self._calls: dict[int, tuple[Callable[[Reply], None], list[bytes]]] = {}
        self._listeners: dict[int, Callable[[bytes], None]] = {}
        self._unsent: deque[tuple[int, bytes]] = deque()
        self._next_stream = 1
        self._send_window = _DEFAULT_WINDOW_BYTES
        self._unacknowledged = 0
        self._received = b""
        self._soon = soon

    @property
    def in_flight(self) -> int:
        return len(self._calls)

    def start(
        self,
        path: str,
        request: bytes,
        timeout: float,
        on_reply: Callable[[Reply], None],
        on_message: Callable[[bytes], None] | None = None,
    ) -> None:
        """The server enforces the timeout. `on_message` is for a reply that is a stream."""
        message = _MESSAGE.pack(0, len(request)) + request
        if len(message) > _MAX_FRAME_BYTES or self._transport.is_closing():
            raise ValueError("the request is too large, or the connection is closed")
        stream, self._next_stream = self._next_stream, self._next_stream + 2
        self._calls[stream] = on_reply, []
        if on_message:
            self._listeners[stream] = on_message
        headers = _frame(_HEADERS, _END_HEADERS, stream, self._encode(path, timeout))
        self._unsent.append((len(message), headers + _frame(_DATA, _END_STREAM, stream, message)))
        if len(self._unsent) == 1:
            self._soon(self._flush)

    def call(self, path: str, request: bytes, timeout: float = 10) -> asyncio.Future[Reply]:
        reply: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
        self.start(
            path, request, timeout, lambda got: None if reply.done() else reply.set_result(got)
        )
        return reply

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        setting = struct.pack(">HI", _INITIAL_WINDOW_SIZE, self._call_window_bytes)
        window = _frame(_WINDOW_UPDATE, 0, 0, _WINDOW_BYTES.to_bytes(4))
        self._transport.write(_PREFACE + _frame(_SETTINGS, 0, 0, setting) + window)

    def connection_lost(self, exc: Exception | None) -> None:
        self._unsent.clear()
        for stream in list(self._calls):
            self._end(stream, Reply(StatusCode.UNAVAILABLE))

    def data_received(self, data: bytes) -> None:
        data, at = self._received + data, 0
        while len(data) - at >= _FRAME.size:
            word, flags, stream = _FRAME.unpack_from(data, at)
            end = at + _FRAME.size + (word >> 8)
            if end > len(data):
                break
            self._on_frame(word & 0xFF, flags, stream, data[at + _FRAME.size : end])
            at = end
        self._received = data[at:]
        if self._unacknowledged > _WINDOW_BYTES // 2:
            self._transport.write(_frame(_WINDOW_UPDATE, 0, 0, self._unacknowledged.to_bytes(4)))
            self._unacknowledged = 0

    def _on_frame(self, kind: int, flags: int, stream: int, payload: bytes) -> None:
        if kind == _DATA:
            self._unacknowledged += len(payload)
            if stream in self._calls:
                self._calls[stream][1].append(payload)
            if stream in self._listeners:
                self._pass_on_whole_messages(stream)
        elif kind == _HEADERS:
            headers = self._decode(payload)
            if flags & _END_STREAM and stream in self._calls:
                message = b"".join(self._calls[stream][1])[_MESSAGE.size :]
                hinted = "grpc-retry-pushback-ms" in headers
                self._end(stream, Reply(_STATUSES[headers["grpc-status"]], message, hinted))
        elif kind == _RESET and stream in self._calls:
            self._end(stream, Reply(StatusCode.CANCELLED))
        elif kind in (_SETTINGS, _PING) and not flags & _ACK:
            self._transport.write(_frame(kind, _ACK, 0, payload if kind == _PING else b""))
        elif kind == _WINDOW_UPDATE and not stream:
            self._send_window += int.from_bytes(payload)
            self._flush()

    def _pass_on_whole_messages(self, stream: int) -> None:
        data = b"".join(chunks := self._calls[stream][1])
        while len(data) >= (end := _MESSAGE.size + int.from_bytes(data[1 : _MESSAGE.size])):
            self._listeners[stream](data[_MESSAGE.size : end])
            data = data[end:]
        chunks[:] = [data]

    def _end(self, stream: int, reply: Reply) -> None:
        self._listeners.pop(stream, None)
        self._calls.pop(stream)[0](reply)

    def _flush(self) -> None:
        frames = []
        while self._unsent and self._unsent[0][0] <= self._send_window:
            size, call = self._unsent.popleft()
            self._send_window -= size
            frames.append(call)
        if frames:
            self._transport.write(b"".join(frames))

    def _encode(self, path: str, timeout: float) -> bytes:
        if (block := self._encoded.get((path, timeout))) is None:
            deadline = ("grpc-timeout", f"{round(timeout * 1000)}m")
            block = self._encoder.encode(
                [*self._common, (":path", path), deadline, *self._metadata]
            )
            if _only_refers_to_the_table(block):
                self._encoded[path, timeout] = block
            else:
                self._encoded.clear()
        return block

    def _decode(self, block: bytes) -> dict[str, str]:
        if (headers := self._decoded.get(block)) is None:
            table = list(self._decoder.header_table.dynamic_entries)
            headers = cast("dict[str, str]", dict(self._decoder.decode(block)))
            if table == list(self._decoder.header_table.dynamic_entries):
                self._decoded[block] = headers
            else:
                self._decoded.clear()
        return headers


@asynccontextmanager
async def thin_channel(
    address: str, token: str | None = None, call_window_bytes: int = _WINDOW_BYTES
) -> AsyncIterator[ThinChannel]:
    """Opens a channel.

    A call's flow-control window is never renewed, so a small window imitates a client that stops
    reading.
    """
    host, _, port = address.rpartition(":")
    loop = asyncio.get_running_loop()
    transport, channel = await loop.create_connection(
        lambda: ThinChannel(address, token, loop.call_soon, call_window_bytes),
        host.strip("[]"),
        int(port),
    )
    try:
        yield channel
    finally:
        transport.close()
