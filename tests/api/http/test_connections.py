"""What a connection may send, and for how long."""

import asyncio
import socket

import psutil
import pytest
from prometheus_client import REGISTRY

from fanfold_server.api.admission import Admission
from fanfold_server.api.http import listener
from tests.api.auth.credentials import AUTH
from tests.api.http.wire import FEEDS, ask, connected, request
from tests.support.http_channel import enveloped
from tests.support.waiting import eventually

OPEN_SNAPSHOTS = """SELECT count(*) FROM pg_stat_activity
                    WHERE state = 'idle in transaction' AND backend_xmin IS NOT NULL"""


def failures_of(method):
    labels = {"method": method, "code": "RESOURCE_EXHAUSTED"}
    return REGISTRY.get_sample_value("fanfold_rpc_errors_total", labels) or 0


async def drip(connection, data):
    """Sends a byte at a time, slowly. Returns how many went before the server gave up."""
    answer = asyncio.ensure_future(connection.reader.read(1))
    for sent, byte in enumerate(data):
        connection.writer.write(bytes([byte]))
        if (await asyncio.wait([answer], timeout=0.02))[0]:
            # A byte that crosses the refusal resets the connection.
            assert (
                answer.exception()
                or await connection.reader.readline() == b"TTP/1.1 408 Request Timeout\r\n"
            )
            return sent
    return len(data)


async def test_a_body_that_is_too_large_or_a_strangers_is_refused_before_it_is_sent(site):
    api, guarded = await site.start(), await site.start(**AUTH)
    too_large = {"content_length": (4 << 20) + 1, "expect": "100-continue"}

    reply = await ask(api, f"{FEEDS}/BatchWrite", "", **too_large)
    strangers = await ask(guarded, f"{FEEDS}/BatchWrite", "", content_length=1 << 20)

    assert (reply.reason, strangers.reason) == ("REQUEST_TOO_LARGE", "CREDENTIAL_MISSING")
    assert "4 MiB" in reply.json["message"] and "retry-after" not in reply.headers


async def test_a_body_in_chunks_works_up_to_the_limit(api):
    def chunked(body):
        return request(body=body, content_length=None, transfer_encoding="chunked")

    async with connected(api) as connection:
        small = await connection.ask(chunked(b'a\r\n{"userId":\r\n4\r\n"a"}\r\n0\r\n\r\n'))
        endless = await connection.ask(chunked(b"10000000\r\n" + b" " * (5 << 20)))

    assert (small.status, endless.json["code"]) == (200, "resource_exhausted")


@pytest.mark.parametrize(
    ("sent_at_once", "sent_slowly"),
    [(b"", request(cookie="x" * 1_000)), (request(body="", content_length=1_000), b" " * 1_000)],
    ids=["headers", "body"],
)
async def test_a_slow_request_is_refused(site, sent_at_once, sent_slowly):
    api = await site.start(http_request_seconds=0.2)

    async with connected(api) as connection:
        assert (await connection.ask(request())).status == 200
        connection.writer.write(sent_at_once)
        assert await drip(connection, sent_slowly) < len(sent_slowly) - 1


async def test_a_stalled_request_is_told_why_and_a_silent_connection_is_closed(site):
    api = await site.start(http_request_seconds=0.2)

    async with connected(api) as stalled, connected(api) as silent:
        assert (await stalled.ask(request()[:-1])).reason == "REQUEST_TOO_SLOW"
        assert await stalled.is_closed() and await silent.is_closed()


async def test_a_large_body_earns_time_and_neither_a_watch_nor_a_pause_is_slow(site):
    api = await site.start(http_request_seconds=0.5, watch_seconds=0.01)
    large = request(body='{"userId": "reader"}' + " " * (2 << 20))
    badge = api.call("WatchUnreadNotifications", user_id="reader")
    await badge.read()

    async with connected(api) as steady, connected(api) as paused:
        await paused.ask(request())
        steady.writer.write(large[:-1])
        async with connected(api) as silent:
            await silent.is_closed()

        assert (await steady.ask(b" ")).status == (await paused.ask(request())).status == 200
    await api.follow("fan", "reader")
    assert (await badge.read()).unread_count == 1
    badge.cancel()


async def test_a_connection_goes_idle_after_the_body_of_a_refused_request(site, monkeypatch):
    monkeypatch.setattr(listener, "_IDLE_SECONDS", 0.3)
    api = await site.start()

    async with connected(api) as connection:
        assert (await connection.ask(request(content_type="text/plain")[:-1])).status == 415
        connection.writer.write(b"}")

        assert await connection.is_closed()


async def test_endless_headers_and_what_is_not_http_are_refused(api):
    for data, status in [
        (b"POST / HTTP/1.1\r\ncookie: " + b"x" * 70_000, 431),
        (b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", 400),
        (b"\x16\x03\x01\x02\x00", 400),
        (b"GET http://localhost HTTP/1.1\r\n\r\n", 400),
        (b"CONNECT feeds.test:443 HTTP/1.1\r\n\r\n", 400),
    ]:
        async with connected(api) as connection:
            assert (await connection.ask(data)).status == status
            assert await connection.is_closed()


async def test_an_offer_of_http2_and_a_cookie_that_is_not_utf8_are_ignored(api):
    await api.post("reader", "own")
    offer = {"connection": "Upgrade, HTTP2-Settings", "upgrade": "h2c", "http2_settings": "AAMA"}

    async with connected(api) as connection:
        for headers in (offer, {"cookie": "name=\xe9"}, offer):
            (item,) = (await connection.ask(request(**headers))).json["items"]
            assert item["post"]["postId"] == "own"


async def test_an_unknown_path_is_explained_and_there_is_no_page_or_reset(api):
    for path, method in [("/", "GET"), ("/fanfold.v1.TestingService/Reset", "POST")]:
        reply = await ask(api, path, "{}", method)

        assert (reply.status, reply.reason) == (404, "METHOD_UNKNOWN")


async def test_a_caller_who_stops_reading_loses_their_snapshot_and_then_their_connection(site):
    api = await site.start(slow_watcher_seconds=0.3)
    posts = [{"create_post": {"author_id": "author", "text": "x" * 16_000}}] * 200
    for _ in range(5):
        await api.call("BatchWrite", requests=posts)
    path = "/fanfold.v1.AdminService/ExportSnapshot"
    export = request(path, enveloped(b"{}"), content_type="application/connect+json")
    failures = failures_of("ExportSnapshot")

    async with connected(api) as connection:
        ours = connection.writer.get_extra_info("socket")
        ours.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4_096)
        connection.writer.write(export)
        assert await connection.reader.readline() == b"HTTP/1.1 200 OK\r\n"

        async def snapshot_has_ended():
            return not await site.sql.fetchval(OPEN_SNAPSHOTS)

        def is_hung_up_on():
            return not any(
                it.raddr == ours.getsockname() for it in psutil.Process().net_connections()
            )

        await eventually(lambda: failures_of("ExportSnapshot") > failures)
        await eventually(snapshot_has_ended)
        await eventually(is_hung_up_on)


async def test_a_draining_server_fails_its_health_check_and_sends_callers_away(site, monkeypatch):
    checked = asyncio.Event()
    monkeypatch.setattr(Admission, "_until_quiet", lambda *_: checked.wait())
    serving = site.serving(drain_seconds=60)
    api = await serving.__aenter__()
    assert (await ask(api, "/health", "", "GET")).json == {"status": "SERVING"}

    async with connected(api) as connection:
        stopping = asyncio.create_task(serving.__aexit__(None, None, None))
        while "connection" not in (last := await connection.ask(request())).headers:
            pass
        health = await ask(api, "/health", "", "GET")

    checked.set()
    await stopping
    assert (last.status, last.headers["connection"], health.status) == (200, "close", 503)


async def test_a_refusal_reaches_a_caller_who_sends_on_and_closes_on_one_who_waits(api):
    async with connected(api) as sending, connected(api) as waiting:
        sending.writer.write(request(body=b" " * (12 << 20), connection="close"))
        await sending.writer.drain()
        unsent = request(body="", content_length=5 << 20, expect="100-continue")

        for connection, reply in (sending, sending.reply()), (waiting, waiting.ask(unsent)):
            assert (await reply).reason == "REQUEST_TOO_LARGE" and await connection.is_closed()


async def test_an_old_connection_closes_only_after_a_reply_that_says_so(site):
    api = await site.start(connection_age_seconds=1, http_request_seconds=1.5)

    async with connected(api) as old:
        await old.ask(request())
        async with connected(api) as silent:
            await silent.is_closed()
        early = await old.ask(request(content_type="text/plain")[:-1])
        last = await old.ask(b"}" + request())

        assert (early.status, last.status, last.headers["connection"]) == (415, 200, "close")
        assert await old.is_closed()


async def test_http_1_0_and_odd_but_valid_framing_work(api):
    async with connected(api) as old:
        reply = await old.ask(request(host=None).replace(b"HTTP/1.1", b"HTTP/1.0"))
    padded = await ask(api, body='{"userId":"a"}', content_length="0" * 5_000 + "14")

    assert int(reply.headers["content-length"]) == len(reply.body)
    assert reply.status == padded.status == 200


async def test_only_the_first_of_pipelined_requests_is_answered_and_its_reply_says_so(api):
    async with connected(api) as connection:
        reply = await connection.ask(request() * 3)

        assert (reply.status, reply.headers["connection"]) == (200, "close")
        assert await connection.is_closed()


@pytest.mark.parametrize("after", [request(), b"\r\n"], ids=["a request", "a blank line"])
async def test_a_watch_with_more_behind_it_lasts_as_long_as_its_caller(site, after):
    api = await site.start(http_request_seconds=0.5)
    path, body = f"{FEEDS}/WatchUnreadNotifications", enveloped(b'{"userId": "reader"}')

    async def watchers_are(count):
        return (await api.call("GetStatus")).watchers == count

    async with connected(api) as connection:
        connection.writer.write(request(path, body, content_type="application/connect+json"))
        await connection.reader.readline()
        connection.writer.write(after)
        async with connected(api) as silent:
            await silent.is_closed()
        assert await watchers_are(1)

    await eventually(lambda: watchers_are(0))
