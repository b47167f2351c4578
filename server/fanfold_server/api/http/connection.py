"""One HTTP connection, with the limits that uvicorn lacks: on slow requests and endless headers."""

import asyncio
from typing import Any

import httptools
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from fanfold_server.api.http.errors import TooLarge, TooSlow, refusal
from fanfold_server.infra.errors import CallError, InvalidArgument
from fanfold_server.infra.limits import MAX_REQUEST_BYTES

_MAX_HEADER_BYTES = 64 << 10
_SLOWEST_BYTES_A_SECOND = 64 << 10


class Connection(HttpToolsProtocol):
    def __init__(self, patience_seconds: float, **options: Any) -> None:
        super().__init__(**options)
        self._patience_seconds = patience_seconds
        self._timer: asyncio.TimerHandle | None = None
        self._is_whole = False
        self._has_headers = False
        self._body_bytes = 0
        # Read since the parser last handed anything on. It holds these in memory.
        self._held_bytes = 0
        self._head_to_parse_again = b""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        self._is_whole = False
        self._held_bytes += len(data)
        try:
            self._feed(data)
        except httptools.HttpParserError:
            self._refuse(400, InvalidArgument("request", "is not well-formed HTTP/1.1"))
            return
        if self._held_bytes > _MAX_HEADER_BYTES:
            self._refuse(431, TooLarge("HEADERS_TOO_LARGE", "the headers must be at most 64 KiB"))
        elif not (self._is_whole or self._timer):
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
        self._is_whole = False
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._held_bytes = 0
        if not self.parser.should_upgrade():
            self._has_headers = True
            super().on_headers_complete()
            return
        # Java's client and `curl --http2` offer an upgrade, and the parser then skips the body.
        method = self.parser.get_method()
        if method == b"CONNECT":
            raise ValueError("the parser turns this into its own error")
        lines = [b"%s: %s\r\n" % header for header in self.headers if header[0] != b"upgrade"]
        self._head_to_parse_again = b"%s %s HTTP/1.1\r\n%s\r\n" % (
            method,
            self.url,
            b"".join(lines),
        )

    def on_body(self, body: bytes) -> None:
        self._held_bytes = 0
        self._body_bytes += len(body)
        super().on_body(body)

    def on_message_complete(self) -> None:
        if not self._has_headers:
            return
        self._is_whole, self._has_headers = True, False
        self._held_bytes = self._body_bytes = 0
        self._stop_timer()
        super().on_message_complete()
        # The body of a refused request has ended, and reading it stopped the idle timer.
        if self.cycle.response_complete and not self.timeout_keep_alive_task:
            self.timeout_keep_alive_task = self.loop.call_later(
                self.timeout_keep_alive, self.timeout_keep_alive_handler
            )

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
        elif self.scope is None:
            # A pool opens connections ahead of need, and would take a reply for its next one's.
            self.transport.close()
        else:
            self._refuse(408, TooSlow("REQUEST_TOO_SLOW", "the request took too long to arrive"))

    def _refuse(self, status: int, error: CallError) -> None:
        """Closes the connection, with a reply unless that would be taken for another request's."""
        if self._has_headers:
            can_reply = not (self.cycle.response_started or self.pipeline)
        else:
            can_reply = not self.cycle or self.cycle.response_complete
        if can_reply and not self.transport.is_closing():
            response = refusal(status, error, {"connection": "close"})
            head = b"".join(b"%s: %s\r\n" % header for header in response.raw_headers)
            self.transport.write(STATUS_LINE[status] + head + b"\r\n" + response.body)
        if self.cycle:
            self.cycle.disconnected = True
        self.transport.close()
