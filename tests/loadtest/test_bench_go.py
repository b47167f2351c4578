"""The benchmark's Go programs, built with the race detector, on real stores."""

import grpc
import pytest

from fanfold.v1 import feed_pb2
from fanfold.v1.feed_pb2_grpc import FeedServiceStub
from fanfold_loadtest.bench import contenders, go_programs, truth
from fanfold_loadtest.bench.data.generate import network_for
from fanfold_loadtest.bench.data.links import NO_POST
from fanfold_loadtest.bench.data.network import user_id
from fanfold_loadtest.bench.drivers import Load, go_driver
from fanfold_loadtest.bench.plan import PAGE_SIZE, Plan
from fanfold_loadtest.bench.stores import open_stores
from fanfold_loadtest.errors import CannotRun
from tests.gateways.toolchain import go_environment, run

pytestmark = [pytest.mark.extended, pytest.mark.timeout(600)]


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bench")
    return Plan(measures=(), scale=0, rounds=1, graph=None, work_dir=folder, reports=folder)


@pytest.fixture
async def stores(plan, monkeypatch):
    for name in ("GOFLAGS", "GORACE", "CGO_ENABLED", "CC"):
        monkeypatch.setenv(name, go_environment()[name])
    async with open_stores(plan, "generated", network_for("generated", plan)) as stores:
        yield stores


def test_they_pass_gofmt_and_vet():
    assert run("gofmt", "-l", ".", cwd=go_programs.SOURCE) == ""
    run("go", "vet", "./...", cwd=go_programs.SOURCE)


async def test_the_rival_checks_the_key_collapses_reposts_and_hides_replies_to_strangers(stores):
    network, reader = stores.network, stores.network.cast.readers[0]
    followed = network.follows_of(reader).tolist()
    friend, celebrity = followed[0], followed[-1]
    strangers_post = next(
        network.link(index).post_id
        for index in reversed(range(len(network.authors)))
        if network.authors[index] not in followed and network.links.targets[index] == NO_POST
    )
    async with contenders.rival(stores, "tuned") as rival:

        async def post(author, **fields):
            await rival.create_post(feed_pb2.CreatePostRequest(author_id=user_id(author), **fields))

        await post(friend, repost_of_post_id=strangers_post)
        await post(celebrity, repost_of_post_id=strangers_post)
        # More than the rival reads of a timeline at first.
        for _ in range(40):
            await post(friend, text="hidden", reply_to_post_id=strangers_post)
        await post(reader, text="my own", reply_to_post_id=strangers_post)

        own, repost, *_ = (await rival.feed(reader)).items
        assert own.post.text == "my own"
        assert repost.original.post_id == strangers_post
        assert repost.reposted_by[:2] == [user_id(celebrity), user_id(friend)]
        await rival.check(network.cast.readers)

        async with grpc.aio.insecure_channel(rival.address) as channel:
            with pytest.raises(grpc.aio.AioRpcError, match="UNAUTHENTICATED"):
                await FeedServiceStub(channel).GetHomeFeed(
                    feed_pb2.GetHomeFeedRequest(user_id=user_id(reader)),
                    metadata=[("authorization", "Bearer wrong")],
                )


async def test_the_driver_notices_a_short_page_and_a_failed_call(stores):
    short = feed_pb2.GetHomeFeedResponse(items=[feed_pb2.FeedItem()] * (PAGE_SIZE - 1))
    async with (
        contenders.floor(stores, short.SerializeToString()) as floor,
        go_driver(floor) as stub,
    ):
        with pytest.raises(truth.WrongPage, match="19 items"):
            await Load(stub, [1]).page_cost()
        with pytest.raises(CannotRun, match="Unimplemented"):
            await Load(stub, [1], batch_size=2).page_cost()
