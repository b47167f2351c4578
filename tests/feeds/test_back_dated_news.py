"""A post that is back-dated by a few minutes still comes in the next refresh."""

import time
from datetime import UTC, datetime, timedelta
from random import Random

import pytest

from fanfold_server.infra.cluster import late_posts
from fanfold_server.infra.cluster.late_posts import REACH, LatePosts
from tests.support.ranking import RANKED
from tests.support.site import ids

SECOND = 1000 << 20


def ago(seconds):
    return datetime.now(UTC) - timedelta(seconds=seconds)


async def refresh(api, token, **fields):
    """The new posts, which the count must agree with, and the token for the next refresh."""
    await api.call("WaitForFanout")
    counted = await api.call("CountNewPosts", user_id="reader", refresh_token=token)
    pages = await api.pages("reader", refresh_token=token, page_size=2, **fields)
    assert not any(page.may_repeat or page.degraded for page in pages)
    assert counted.new_posts.count == len(ids(*pages))
    assert pages[0].not_modified == (not ids(*pages))
    return ids(*pages), pages[-1].refresh_token


@pytest.mark.parametrize(
    ("settings", "version", "order"),
    [
        ({}, None, {}),
        ({"celebrity_threshold": 1}, 7, {}),
        ({"timeline_cap": 2}, 7, RANKED),
    ],
    ids=["pushed", "pulled, with a version", "past the cap, ranked"],
)
async def test_a_post_up_to_10_minutes_old_comes_in_the_next_refresh_once(
    site, settings, version, order
):
    writer, api = await site.start(**settings), await site.start(run_workers=False, **settings)
    await writer.follow("reader", "friend")
    await writer.post("friend", "given", create_time=ago(300), source_version=version)
    seen = await writer.post_many("friend", 3)
    await api.call("WaitForFanout")
    token = (await api.home("reader")).refresh_token

    for seconds in (2, 86_400, 600, 60):
        await writer.post("friend", f"{seconds}s", create_time=ago(seconds), source_version=version)

    news, token = await refresh(api, token, **order)
    assert news == ["2s", "60s", "600s"]
    assert (await refresh(api, token, **order))[0] == []
    by_time = [it for it in await api.scroll("reader") if it not in seen]
    assert by_time == ["2s", "60s", "given", "600s", "86400s"]


async def test_it_comes_once_while_the_watermark_has_yet_to_pass_its_write(site):
    api = await site.start(run_workers=False, poll_seconds=10)
    token = (await api.home("reader")).refresh_token
    await api.post("reader", "late", create_time=ago(30))

    first = await api.home("reader", refresh_token=token)
    again = await api.home("reader", refresh_token=first.refresh_token)

    assert ids(first) == ["late"] and again.not_modified


async def test_a_server_that_started_since_gives_it_and_a_watcher_hears_of_it(site):
    api = await site.start(watch_seconds=0.01)
    await api.follow("reader", "friend")
    await api.call("WaitForFanout")
    token = (await api.home("reader")).refresh_token
    stream = api.call("WatchHomeFeed", user_id="reader", refresh_token=token)
    assert (await stream.read()).new_posts.count == 0

    await api.post("friend", "late", create_time=ago(2))

    assert (await stream.read()).new_posts.count == 1
    assert (await refresh(await site.start(), token))[0] == ["late"]


async def test_a_refresh_looks_no_further_back_than_the_late_posts_lie(site):
    api = await site.start(post_lru_seconds=0)
    await api.post("reader", "earlier", create_time=ago(20))
    # As if it had arrived then, too. Another server knows only what Postgres says.
    await site.sql.execute("DELETE FROM fanfold.arrivals")
    api = await site.start(post_lru_seconds=0)
    await api.call("WaitForFanout")
    token = (await api.home("reader")).refresh_token
    for seconds in (2, 86_400):
        await api.post("stranger", create_time=ago(seconds))
    await api.call("WaitForFanout")

    async with site.redis_commands() as commands:
        assert (await api.home("reader", refresh_token=token)).not_modified

    assert not any(":post4:" in word for command in commands for word in command)


def test_the_look_back_covers_every_arrival_however_few_steps_are_kept(monkeypatch):
    monkeypatch.setattr(late_posts, "_MAX_STEPS", 5)
    chance, now, known, noted = Random(0), int(time.time()) * SECOND, LatePosts(), []
    for second in range(200):
        arrival = now + (second + chance.randint(-3, 3)) * SECOND
        noted.append((arrival, arrival - chance.randint(1, 9) * SECOND))
        known.note(*noted[-1])

        for watermark in range(now, now + 210 * SECOND, 7 * SECOND):
            owed = min([watermark, *(position for at, position in noted if at >= watermark)])
            assert watermark - REACH <= known.lowest(watermark, is_behind=False) <= owed
    assert known.lowest(now + 210 * SECOND, is_behind=False) == now + 210 * SECOND
    assert known.lowest(now + 210 * SECOND, is_behind=True) == now + 210 * SECOND - REACH
