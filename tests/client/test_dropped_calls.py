"""A call that gRPC drops at the server is UNAVAILABLE. Only its caller can make it CANCELLED."""

import asyncio
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from grpc import StatusCode

from fanfold import AsyncClient, Client, FanfoldError, _batching


class Dropping(grpc.GenericRpcHandler):
    def __init__(self):
        self.calls = Counter()

    def service(self, handler_call_details):
        self.calls[handler_call_details.method.rpartition("/")[2]] += 1
        return grpc.unary_unary_rpc_method_handler(
            lambda _, context: context.abort(StatusCode.CANCELLED, "")
        )


@pytest.fixture
def dropping():
    with ThreadPoolExecutor(2) as threads:
        server = grpc.server(threads, handlers=[handler := Dropping()])
        handler.address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
        server.start()
        yield handler
        server.stop(None).wait()


def assert_dropped(errors):
    assert {(it.code, it.reason) for it in errors} == {(StatusCode.UNAVAILABLE, "CALL_DROPPED")}


def test_a_dropped_call_or_stream_is_tried_again_and_then_unavailable(dropping):
    with Client(dropping.address, max_attempts=2) as client:
        with pytest.raises(FanfoldError) as write:
            client.create_post("bakery", "Rye.", request_id="mine")
        with pytest.raises(FanfoldError) as watch:
            next(client.watch_home_feed("reader", "token"))

    assert_dropped([write.value, watch.value])
    assert write.value.request_id == "mine"
    assert dropping.calls == {"CreatePost": 2, "WatchHomeFeed": 2}


async def test_so_it_is_for_the_async_client(dropping):
    async with AsyncClient(dropping.address, max_attempts=2) as client:
        calls = client.create_post("bakery", "Rye."), anext(client.watch_home_feed("reader", "t"))
        assert_dropped(await asyncio.gather(*calls, return_exceptions=True))

    assert dropping.calls == {"CreatePost": 2, "WatchHomeFeed": 2}


async def test_each_read_of_a_dropped_batch_is_unavailable(dropping, monkeypatch):
    monkeypatch.setattr(_batching, "SHORTEST_WAIT_SECONDS", 3600)
    options = {"max_attempts": 1, "max_batch_size": 2}
    async with AsyncClient(dropping.address, **options) as client:
        with Client(dropping.address, **options) as blocking:
            # As if a call were under way, so that the reads wait for each other.
            blocking._batcher._unanswered = object()
            reads = [client.get_home_feed(user) for user in "ab"]
            reads += [asyncio.to_thread(blocking.get_home_feed, user) for user in "ab"]
            assert_dropped(await asyncio.gather(*reads, return_exceptions=True))

    assert dropping.calls == {"StreamHomeFeeds": 2}
