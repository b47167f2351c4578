"""Importing and exporting posts that expire."""

import time

from tests.support.clock import REAL_MS, set_clock
from tests.support.histories import export, replay, restore, snapshot, write
from tests.support.waiting import eventually
from tests.transfer.records import load, post, tally

NOW = int(time.time())


def in_hours(hours):
    return {"expire_time": {"seconds": NOW + hours * 3600}}


async def test_an_import_can_bring_an_expiry_forward_and_never_puts_one_off(site, api):
    await api.follow("reader", "bakery")
    over = post("over", **in_hours(-1))
    answer = post("answer", "fan", 2, reply_to_post_id="over")
    records = [post("story", **in_hours(3)), post("rye"), post("spelt"), over, answer]
    assert tally(await load(api, posts=records)) == (5, 0, {})
    assert tally(await load(api, posts=records)) == (0, 5, {})
    await api.call("WaitForFanout")
    assert sorted(await api.scroll("reader")) == ["rye", "spelt", "story"]
    assert await api.can_get("answer")
    assert await site.sql.fetchval("SELECT text FROM fanfold.posts WHERE post_id = 'over'") == ""

    longer = [post("story", **in_hours(4)), post("story"), post("over")]
    refused = dict.fromkeys(range(3), "CONFLICT")
    assert tally(await load(api, {"overwrite": True}, posts=longer)) == (0, 0, refused)
    sooner = [post("story", **in_hours(1)), post("rye", text="Other", **in_hours(1))]
    sooner.append(post("spelt", **in_hours(-1)))
    assert tally(await load(api, posts=sooner)) == (2, 0, {1: "CONFLICT"})
    await api.call("WaitForFanout")
    for post_id in ("story", "rye"):
        shown = (await api.call("GetPost", post_id=post_id)).post
        assert {"seconds": shown.expire_time.seconds} == in_hours(1)["expire_time"]
    assert not await api.can_get("spelt")

    await set_clock(site, f"{REAL_MS} + 2 * 3600000")

    async def all_are_gone():
        return await api.scroll("reader") == []

    await eventually(all_are_gone)


async def test_an_expired_post_is_exported_as_deleted_though_no_worker_has_erased_it(site):
    api = await site.start(run_workers=False)
    story = {"author_id": "bakery", "text": "Secret", **in_hours(1)}
    waiting = write("create_post", 3, **story, post_id="waits", reply_to_post_id="late")
    features = write("set_features", 2, post_id="story", features={"Secret": 1})
    await replay(api, [write("create_post", 1, **story, post_id="story"), features, waiting])
    assert [it.write for it in await export(api, "deferred_writes")] == [waiting]

    await set_clock(site, f"{REAL_MS} + 2 * 3600000")

    batches = [it for it in await snapshot(api) if not it.deferred_writes]
    assert [it.deleted for batch in batches for it in batch.posts] == [True]
    assert "Secret" not in str(batches)
    assert await export(api, "posts", user_id="bakery") == []
    moved = await site.start_another()
    # Its clock is another function, which has not moved.
    next(it for it in batches if it.posts).posts[0].expire_time.seconds -= 2 * 3600
    assert await restore(moved, batches) == []
