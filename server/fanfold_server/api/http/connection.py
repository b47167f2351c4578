"""One HTTP connection, with the limits that uvicorn lacks: on slow requests and endless headers."""

import asyncio
import socket
import time
from contextlib import suppress
from typing import Any

import httptools
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from fanfold_server.api.http.errors import TooLarge, TooSlow, refusal
from fanfold_server.infra.errors import CallError, InvalidArgument
from fanfold_server.infra.limits import MAX_REQUEST_BYTES

_MAX_HEADER_BYTES = 64 << 10
_SLOWEST_BYTES_A_SECOND = 64 << 10


class _StopParsing(Exception):
    """The parser stops at an error in a callback, and raises its own."""


class Connection(HttpToolsProtocol):
    def __init__(self, patience_seconds: float, **options: Any) -> None:
        super().__init__(**options)
        self._patience_seconds = patience_seconds
        self._timer: asyncio.TimerHandle | None = None
        self._is_in_request = self._is_in_body = False
        self._takes_requests = True
        self._body_bytes = 0
        # Read since the parser last handed anything on. It holds these in memory.
        self._held_bytes = 0
        self._head_to_parse_again = b""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._socket = transport.get_extra_info("socket")
        self._start_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def shutdown(self) -> None:
        # Closing TLS waits for the caller to answer, which an idle one in a pool never does.
        # Ending our reading ends that wait, and still lets the last reply go out.
        is_idle = not self._owes_a_reply()
        if self.scheme == "https" and is_idle and not self.transport.get_write_buffer_size():
            with suppress(OSError), self._socket.dup() as connection:
                connection.shutdown(socket.SHUT_RD)
        super().shutdown()

    def data_received(self, data: bytes) -> None:
        if not self._takes_requests:
            return
        self._held_bytes += len(data)
        try:
            self._feed(data)
        except httptools.HttpParserError:
            if self._takes_requests:
                self._refuse(400, InvalidArgument("request", "is not well-formed HTTP/1.1"))
            return
        if self._held_bytes > _MAX_HEADER_BYTES:
            self._refuse(431, TooLarge("HEADERS_TOO_LARGE", "the headers must be at most 64 KiB"))
        elif self._is_in_request and not self._timer:
            self._start_timer()

    def _feed(self, data: bytes) -> None:
        while True:
            try:
                self.parser.feed_data(data)
                return
            except httptools.HttpParserUpgrade as upgrade:
                data = self._head_to_parse_again + data[upgrade.args[0] :]
                self._head_to_parse_again = b""
                self.parser = httptools.HttpRequestParser(self)

    def on_message_begin(self) -> None:
        # uvicorn would queue pipelined requests without limit, and miss that their caller has left.
        if self._owes_a_reply():
            self._takes_requests = self.cycle.keep_alive = False
            raise _StopParsing
        self._unset_keepalive_if_required()
        self._stop_timer()
        self._is_in_request = True
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._held_bytes = 0
        if self.parser.should_upgrade():
            self._decline_upgrade()
            return
        super().on_headers_complete()
        self._is_in_body = True
        # For a refusal that comes before the body. A caller who waits for leave to send it never
        # will. One who is sending it would miss the refusal if the connection were reset.
        self.cycle.keep_alive = not self.expect_100_continue

    def _decline_upgrade(self) -> None:
        """Java's client and `curl --http2` offer one, and the parser then skips the body."""
        method = self.parser.get_method()
        if method == b"CONNECT":
            raise _StopParsing
        lines = b"".join(b"%s: %s\r\n" % it for it in self.headers if it[0] != b"upgrade")
        self._head_to_parse_again = b"%s %s HTTP/1.1\r\n%s\r\n" % (method, self.url, lines)

    def on_body(self, body: bytes) -> None:
        self._held_bytes = 0
        self._body_bytes += len(body)
        super().on_body(body)

    def on_message_complete(self) -> None:
        if not self._is_in_body:
            return
        self._is_in_request = self._is_in_body = False
        self._held_bytes = self._body_bytes = 0
        self._stop_timer()
        super().on_message_complete()
        is_wanted = self.scope["http_version"] != "1.0" and self.parser.should_keep_alive()
        self.cycle.keep_alive = is_wanted and time.monotonic() < self.deadline
        # An old connection stays until a reply has told the caller that it will close.
        if self.cycle.response_complete and not is_wanted:
            self.transport.close()

    def _owes_a_reply(self) -> bool:
        return bool(self.cycle) and not (self.cycle.response_complete or self.cycle.disconnected)

    def _start_timer(self) -> None:
        self._timer = self.loop.call_later(self._patience_seconds, self._check_pace, 0)

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def _check_pace(self, credited_bytes: int) -> None:
        arrived = min(self._body_bytes, MAX_REQUEST_BYTES)
        if earned_seconds := (arrived - credited_bytes) / _SLOWEST_BYTES_A_SECOND:
            self._timer = self.loop.call_later(earned_seconds, self._check_pace, arrived)
        else:
            self._refuse(408, TooSlow("REQUEST_TOO_SLOW", "the request took too long to arrive"))

    def _refuse(self, status: int, error: CallError) -> None:
        """Closes the connection, with a reply unless that would be taken for another request's."""
        if self._is_in_body:
            can_reply = not self.cycle.response_started
        else:
            # A pool opens connections ahead of need, and sends nothing on them.
            can_reply = not self._owes_a_reply() and (self._is_in_request or status != 408)
        if can_reply and not self.transport.is_closing():
            response = refusal(status, error, {"connection": "close"})
            head = b"".join(b"%s: %s\r\n" % header for header in response.raw_headers)
            self.transport.write(STATUS_LINE[status] + head + b"\r\n" + response.body)
        if self.cycle:
            self.cycle.disconnected = True
        self._takes_requests = False
        self.transport.close()
