"""Heavy authors are pulled while fan-out is behind, and queues can have pools of their own."""

import pytest

from fanfold_server.infra.errors import SetupError
from tests.support.waiting import eventually

SETTINGS = {"celebrity_threshold": 16, "relief_min_followers": 4, "relief_calm_seconds": 0.1}


async def threshold_comes_to(api, threshold):
    async def holds():
        return (await api.call("GetStatus")).relief_threshold == threshold

    await eventually(holds)


def pulled(site):
    return site.sql.fetchval("SELECT ARRAY(SELECT post_id FROM fanfold.posts WHERE pulled)")


@pytest.mark.parametrize(
    ("limits", "threshold", "relieved"),
    [
        ({"relief_jobs": 5, "relief_lag_seconds": 600}, 8, ["heavy"]),
        ({"relief_lag_seconds": 0.2}, 4, ["heavy", "middling"]),
    ],
    ids=["jobs", "lag"],
)
async def test_a_backlog_lowers_the_threshold_until_it_has_drained(
    site, limits, threshold, relieved
):
    api = await site.start(**SETTINGS, **limits, run_workers=False)
    for author, fans in [("heavy", 9), ("middling", 5), ("light", 3)]:
        await api.make_famous(author, fans=fans)
    await site.run_jobs(api)
    await api.home("fan-0")
    await threshold_comes_to(api, 0)

    await api.post_many("light", 6)
    await threshold_comes_to(api, threshold)
    for author in ("heavy", "middling", "light"):
        await api.post(author, author)
    await eventually(lambda: len(api.parts.cluster.pull_set) == len(relieved))
    assert await api.scroll("fan-0") == relieved[::-1]

    await site.start(**SETTINGS, **limits)
    await threshold_comes_to(api, 0)
    await api.post("heavy", "afterwards")
    await api.settle()
    assert sorted(await pulled(site)) == relieved
    assert await api.scroll("fan-0") == await site.expected_feed("fan-0")
    assert (await api.call("UpdateFlags")).celebrity_threshold == 16


async def test_turning_backpressure_off_while_it_is_in_force_brings_the_threshold_back(site):
    async with site.serving(**SETTINGS, relief_jobs=1, run_workers=False) as api:
        await api.post_many("author", 2)
        await threshold_comes_to(api, 8)

    await threshold_comes_to(await site.start(**SETTINGS, relief_jobs=0, run_workers=False), 0)


async def test_a_worker_takes_only_its_queues(site):
    api = await site.start(fanout_chunk=2, worker_lanes="small, import")
    await api.make_famous("big", fans=5)
    await api.post("big")
    await api.post("small")

    waiting = "SELECT ARRAY(SELECT lane FROM fanfold.jobs WHERE state = 'pending') = '{large}'"
    await eventually(lambda: site.sql.fetchval(waiting))
    assert await site.sql.fetchval("SELECT attempts FROM fanfold.jobs WHERE lane = 'large'") == 0
    await site.start(fanout_chunk=2, worker_lanes="large, reaction")
    await api.settle()


async def test_a_queue_for_uploads_needs_a_bucket(site):
    with pytest.raises(SetupError, match="transcode is for uploads"):
        await site.start(worker_lanes="transcode")
