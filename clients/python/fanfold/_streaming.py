"""Iterators over a stream that ends by itself. It is tried again only until its first reply."""

import asyncio
import time
from collections.abc import AsyncGenerator, Generator
from typing import Any

import grpc

from fanfold._calls import Call, Reply
from fanfold._connection import Connection
from fanfold._errors import error_from
from fanfold._retries import Attempts


def blocking_replies(client: Connection, call: Call[Reply]) -> Generator[Reply, None, None]:
    attempts, has_begun = client._attempts(call, is_stream=True), False
    while True:
        stream = _open(client, call, attempts)
        try:
            for reply in stream:
                has_begun = True
                yield reply
            return
        except grpc.RpcError as failure:
            time.sleep(_pause_after(client, call, attempts, failure, has_begun))
        finally:
            stream.cancel()


async def async_replies(client: Connection, call: Call[Reply]) -> AsyncGenerator[Reply, None]:
    attempts, has_begun = client._attempts(call, is_stream=True), False
    while True:
        stream = _open(client, call, attempts)
        try:
            async for reply in stream:
                has_begun = True
                yield reply
            return
        except grpc.RpcError as failure:
            await asyncio.sleep(_pause_after(client, call, attempts, failure, has_begun))
        finally:
            stream.cancel()


def _open(client: Connection, call: Call[Any], attempts: Attempts) -> Any:
    send = client._sender(call, is_stream=True)
    return send(call.request, timeout=attempts.timeout(), metadata=client._metadata)


def _pause_after(
    client: Connection, call: Call[Any], attempts: Attempts, failure: grpc.RpcError, has_begun: bool
) -> float:
    if has_begun:
        raise client._about(call, error_from(failure)) from None
    return client._pause_after(error_from(failure), call, attempts)
