"""Puts a server in its starting state, through the public API alone."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable
from itertools import islice
from random import Random
from typing import NamedTuple, TypeVar

from fanfold import AsyncClient
from fanfold_loadtest.content import Authors, post_text
from fanfold_loadtest.errors import CannotRun

_CALLS_AT_ONCE = 8
_FOLLOWS_PER_CALL = 20_000
_SETTLE_SECONDS = 1800
_WARMING_ATTEMPTS = 10
_POLL_SECONDS = 0.2

Item = TypeVar("Item")
Result = TypeVar("Result")


class PostRef(NamedTuple):
    author_id: str
    post_id: str


class FirstPage(NamedTuple):
    user_id: str
    refresh_token: str
    next_page_token: str


async def map_concurrently(
    call: Callable[[Item], Awaitable[Result]], items: Iterable[Item]
) -> list[Result]:
    """The results come in the order in which the calls finish."""
    waiting, results = iter(items), []

    async def work() -> None:
        for item in waiting:
            results.append(await call(item))

    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(_CALLS_AT_ONCE):
                group.create_task(work())
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    return results


async def add_follows(client: AsyncClient, follows: Iterable[tuple[str, str]]) -> None:
    waiting = iter(follows)
    while batch := list(islice(waiting, _FOLLOWS_PER_CALL)):
        await client.import_follows(batch)


async def seed_posts(
    client: AsyncClient, authors: Authors, count: int, rng: Random
) -> list[PostRef]:
    async def create(author: str) -> PostRef:
        reply = await client.create_post(author, post_text(rng))
        return PostRef(author, reply.post.post_id)

    return await map_concurrently(create, [authors.draw(rng) for _ in range(count)])


async def settle(client: AsyncClient) -> None:
    deadline = time.monotonic() + _SETTLE_SECONDS
    while (status := await client.get_status()).pending_jobs:
        if time.monotonic() > deadline:
            raise CannotRun(f"{status.pending_jobs} jobs are pending after {_SETTLE_SECONDS} s")
        await asyncio.sleep(_POLL_SECONDS)
    if status.set_aside_jobs:
        raise CannotRun(f"the server has dead-lettered {status.set_aside_jobs} jobs")


async def warm(client: AsyncClient, readers: Iterable[str]) -> list[FirstPage]:
    """Reads each reader's first page until it is not degraded, which means that it is cached."""

    async def read(user: str) -> FirstPage:
        for _ in range(_WARMING_ATTEMPTS):
            if not (page := await client.get_home_feed(user)).degraded:
                return FirstPage(user, page.refresh_token, page.next_page_token)
            await asyncio.sleep(_POLL_SECONDS)
        raise CannotRun(f"the feed of {user} stays degraded")

    return sorted(await map_concurrently(read, readers))
