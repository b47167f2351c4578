"""The shared connection."""

import asyncio
import time
from contextlib import asynccontextmanager

import pytest
from redis.exceptions import ResponseError

from fanfold_server.infra.errors import Unavailable
from fanfold_server.infra.redis.node import Node
from fanfold_server.infra.redis.url import RedisUrl
from fanfold_server.infra.tasks import Background
from tests.support.waiting import eventually


@asynccontextmanager
async def connected(site, timeout_seconds, url=None):
    background = Background()
    url = RedisUrl.parse("redis_url", url or site.urls["redis_url"])
    yield Node(url.connection(url.seeds[0]), timeout_seconds, background)
    await background.close()


@pytest.fixture
async def node(site):
    async with connected(site, 30) as node:
        yield node


@pytest.fixture
async def impatient_node(site):
    async with connected(site, 0.2) as node:
        yield node


async def answers(node):
    try:
        return await node.send("ECHO", "here") == b"here"
    except Unavailable:
        return False


async def test_cancelled_and_failed_callers_never_shift_the_replies(node):
    replies = [node.send("ECHO", number) for number in range(100)]
    failed = node.send("NO-SUCH-COMMAND")
    last = node.send("ECHO", "last")
    for reply in replies[::2]:
        reply.cancel()

    assert await asyncio.gather(*replies[1::2]) == [b"%d" % number for number in range(1, 100, 2)]
    with pytest.raises(ResponseError):
        await failed
    assert await last == b"last"


async def test_a_cancelled_group_of_commands_never_shifts_the_replies(node):
    groups = [node.send_all([("ECHO", f"{size}-{n}") for n in range(size)]) for size in range(20)]
    last = node.send("ECHO", "last")
    for group in groups[1::2]:
        group.cancel()

    assert await asyncio.gather(*groups[::2]) == [
        [b"%d-%d" % (size, n) for n in range(size)] for size in range(0, 20, 2)
    ]
    assert await last == b"last"


async def test_a_group_that_is_cancelled_when_half_answered_never_shifts_the_replies(node, site):
    group = node.send_all([("SET", "began", 1), ("BLPOP", "gate", 0), ("ECHO", "third")])
    behind = node.send_all([("ECHO", "behind")])
    await eventually(lambda: site.redis.exists("began"))

    group.cancel()
    await site.redis.lpush("gate", "open")

    assert await behind == [b"behind"]


async def test_a_command_that_fails_in_a_group_has_its_error_for_a_reply(node):
    before, error, after = await node.send_all([("ECHO", 1), ("NO-SUCH-COMMAND",), ("ECHO", 3)])

    assert (before, type(error), after) == (b"1", ResponseError, b"3")


async def test_a_group_that_hangs_fails_whole_and_leaves_no_reply_behind(impatient_node):
    replies = await impatient_node.send_all([("ECHO", "answered"), ("BLPOP", "nothing", 0)])

    assert [type(reply) for reply in replies] == [Unavailable] * 2
    await eventually(lambda: answers(impatient_node))


async def test_a_command_that_hangs_fails_and_the_connection_comes_back(impatient_node):
    node = impatient_node
    hung, behind = node.send("BLPOP", "nothing", 0), node.send("ECHO", "behind")

    errors = await asyncio.gather(hung, behind, return_exceptions=True)

    assert [type(error) for error in errors] == [Unavailable] * 2
    await eventually(lambda: answers(node))


async def test_a_stall_of_this_process_while_it_connects_is_no_outage(site):
    async with connected(site, 0.2) as node:
        reply = node.send("ECHO", "here")
        asyncio.get_running_loop().call_soon(time.sleep, 1.1)

        assert await reply == b"here"


async def test_a_connection_that_is_never_greeted_fails(site):
    redis = await site.proxy("redis_url")
    redis.freeze()

    async with connected(site, 0.2, redis.url) as node:
        assert not await answers(node)
        redis.mend()
        await eventually(lambda: answers(node))


async def test_a_connection_that_redis_closes_is_opened_again(node, site):
    first = await node.send("CLIENT", "ID")

    await site.redis.client_kill_filter(_id=first)

    await eventually(lambda: answers(node))
    assert await node.send("CLIENT", "ID") != first
