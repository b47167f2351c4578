"""Lets one async test drive both clients."""

import asyncio
import inspect
from collections.abc import AsyncIterable
from contextlib import asynccontextmanager

from fanfold import AsyncWatch


async def result(value):
    return await value if inspect.isawaitable(value) else value


async def all_of(pager):
    return [item async for item in pager] if isinstance(pager, AsyncIterable) else list(pager)


async def next_of(watch):
    """None once the watch has ended."""
    if isinstance(watch, AsyncWatch):
        return await anext(watch, None)
    return await asyncio.to_thread(next, watch, None)


@asynccontextmanager
async def closing(client):
    try:
        yield client
    finally:
        await result(client.close())
