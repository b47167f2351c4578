"""The benchmark's measure of notifications: its data, and that its checks can fail."""

import asyncio

import asyncpg
import pytest

from fanfold.v1 import feed_pb2 as pb
from fanfold_loadtest.bench import contenders
from fanfold_loadtest.bench.data.generate import small_network
from fanfold_loadtest.bench.drivers import Load, go_driver
from fanfold_loadtest.bench.fresh_stores import fresh_stores
from fanfold_loadtest.bench.measures.notifications import check_badge, check_listing, notify
from fanfold_loadtest.bench.notifications import sending
from fanfold_loadtest.bench.notifications.inbox import Inbox, like, post
from fanfold_loadtest.bench.notifications.likes import LikedPost
from fanfold_loadtest.bench.notifications.lock_waits import LockWaits
from fanfold_loadtest.bench.plan import Plan
from fanfold_loadtest.bench.queries import queries_made
from fanfold_loadtest.bench.truth import WrongPage
from tests.support.waiting import eventually


@pytest.fixture
async def server(tmp_path):
    plan = Plan(measures=(), scale=0, rounds=1, graph=None, work_dir=tmp_path, reports=tmp_path)
    async with (
        fresh_stores(plan, small_network(plan)) as stores,
        contenders.fanfold(stores) as server,
    ):
        yield server


def test_ten_groups_are_of_six_types():
    inbox = Inbox("ada")
    inbox.add_mixed(10, list("abcdef"))
    assert inbox.unread == 10
    assert len({group.type for group in inbox.groups}) == 6


@pytest.mark.parametrize(
    "fault",
    [
        {"actor_count": 100},
        {"unread": False},
        {"actor_ids": [f"ada-fan-{n}" for n in range(99, 94, -1)]},
    ],
    ids=["counts hidden likers", "read", "names hidden likers"],
)
def test_a_wrong_group_of_likes_is_noticed(fault):
    inbox = LikedPost("ada", 100).inbox
    right = {"type": pb.NOTIFICATION_TYPE_REACTION, "post": {"post_id": "ada-post"}, "unread": True}
    right |= {"actor_count": 94, "actor_ids": [f"ada-fan-{n}" for n in (98, 96, 95, 94, 93)]}

    inbox.require_shown(pb.ListNotificationsResponse(groups=[right], unread_count=1))
    with pytest.raises(WrongPage):
        inbox.require_shown(pb.ListNotificationsResponse(groups=[right | fault], unread_count=1))


@pytest.mark.extended
@pytest.mark.timeout(600)
async def test_a_query_a_wrong_badge_and_a_wait_for_a_row_are_all_noticed(server):
    stores = server.stores
    readers = stores.network.cast.readers[:1]
    (inbox,) = await notify(server, readers, groups=10)
    async with go_driver(server) as stub:
        badge = Load(stub, readers, callers=1, unread=10)
        assert await queries_made(badge) > 0
        await check_badge(server, inbox)
        await check_listing(server, inbox)
        assert await queries_made(badge) == 0
        with pytest.raises(WrongPage, match="shows 10, not 11"):
            await stub.closed_loop(badge._replace(unread=11), seconds=0.1)

    await sending.in_order(server, [post("ada", "held")])
    holder, waits = await asyncpg.connect(stores.postgres_url), LockWaits()
    await holder.execute("BEGIN; SELECT FROM fanfold.users WHERE user_id = 'ada' FOR UPDATE")
    liking = sending.in_order(server, [like("ada", "held")])
    sampling = asyncio.create_task(waits.sample_during(stores.postgres, liking))
    try:
        await eventually(lambda: waits.waiting)
    finally:
        await holder.close()
        await sampling
