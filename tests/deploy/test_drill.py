"""The runbook for a fan-out backlog, run on a real one. With -s it prints its figures.

On 2 cores of an AMD EPYC that ran other work too, 1,041 jobs that were 9.5 s behind drained in 5.5
s, including the start of the workers. That shows that the steps work, and is no measure of
throughput.
"""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.deploy.installation import feed, settle
from tests.deploy.pages import runbook
from tests.deploy.prometheus import scraping
from tests.support.waiting import until

pytestmark = pytest.mark.extended
# The large author is between the runbook's threshold and the default one.
FOLLOWERS, LARGE_POSTS = 12_000, 40
SMALL_AUTHORS, SMALL_POSTS = 100, 1_000
READERS = [f"fan-{n}" for n in range(SMALL_AUTHORS)]
ACTIVE, IDLE = READERS[::2], READERS[1::2]
# Otherwise backpressure would do the threshold's work before the runbook could.
NO_BACKPRESSURE = {"relief_jobs": 0}
DAY_MS = 86_400_000


def test_the_backlog_runbook_drains_the_queue_and_goes_back(installation):
    look, do_less, add_workers, wait, go_back, stop_workers = runbook("FanfoldFanoutLagging")
    enter, redis = installation.stack.enter_context, installation.redis
    prometheus = enter(scraping(installation))
    client = enter(installation.server("--no-workers", refresh_rate=0, **NO_BACKPRESSURE))
    typed = installation.shell(PROMETHEUS=prometheus.url, FANFOLD_RELIEF_JOBS="0")

    def lag():
        (level,) = (it for it in client.get_status().service_levels if it.name == "fanout_lag")
        return level.value

    def timelines(readers):
        return [key for reader in readers for key in redis.keys(f"*:timeline*{{{reader}}}")]

    def is_pulled(post_id):
        client.create_post("large", "News.", post_id=post_id)
        return (
            installation.sql(f"SELECT pulled FROM fanfold.posts WHERE post_id = '{post_id}'") == "t"
        )

    with installation.worker(**NO_BACKPRESSURE):
        client.import_follows([(f"fan-{n}", "large") for n in range(FOLLOWERS)])
        client.import_follows([(reader, f"small-{n}") for n, reader in enumerate(READERS)])
        settle(client)
    for reader in READERS:
        client.get_home_feed(reader)
    # A timeline's time to live is what says when it was last read.
    for key in timelines(IDLE):
        redis.pexpire(key, redis.pttl(key) - 10 * DAY_MS)
    authors = ["large"] * LARGE_POSTS + [f"small-{n % SMALL_AUTHORS}" for n in range(SMALL_POSTS)]
    with ThreadPoolExecutor(8) as pool:
        posts = list(pool.map(lambda author: client.create_post(author, "News.").post, authors))
    until(lambda: prometheus.query(prometheus.alerts()["FanfoldFanoutLagging"]))
    until(lambda: prometheus.query(f"fanfold_pending_jobs == {SMALL_POSTS}"))

    seen = typed.run(look)
    assert "missed" in seen
    assert f'{{lane="large"}} => {LARGE_POSTS} ' in seen
    assert f'{{lane="small"}} => {SMALL_POSTS} ' in seen

    typed.run(do_less)
    assert is_pulled("during")

    jobs, lag_before, started = client.get_status().pending_jobs, lag(), time.monotonic()
    typed.run(add_workers)
    typed.run(wait)
    assert lag() < 5
    settle(client)
    print(
        f"\n{jobs} jobs, {lag_before:.1f} s behind, drained in {time.monotonic() - started:.1f} s"
    )
    assert len(timelines(ACTIVE)) == len(ACTIVE) and not timelines(IDLE)

    typed.run(go_back)
    flags = client.update_flags()
    assert (flags.celebrity_threshold, flags.active_window_days) == (25_000, 30)
    assert not is_pulled("after")
    settle(client)
    typed.run(stop_workers + "wait $large; wait $small")

    for n in (0, 1):
        followed = [post.post_id for post in posts if post.author_id in ("large", f"small-{n}")]
        assert sorted(feed(client, READERS[n])) == sorted(["during", "after", *followed])
