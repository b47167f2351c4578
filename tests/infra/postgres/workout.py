"""Work that reaches most of the SQL, and `fanfold migrate` as a process."""

import asyncio
from subprocess import PIPE

from tests.support.histories import snapshot
from tests.support.processes import FANFOLD, environment
from tests.support.ranking import RANKED, see

_LONG_AGO = {"seconds": 1_700_000_000}


async def run_migrate(**settings):
    """Its status, and what it printed."""
    process = await asyncio.create_subprocess_exec(
        FANFOLD, "migrate", env=environment(**settings), stdout=PIPE, stderr=PIPE
    )
    printed = b"".join(await process.communicate()).decode()
    return process.returncode, " ".join(printed.split())


async def work_out(api):
    """For a server on which three followers make a celebrity."""
    await api.make_famous("star")
    await api.follow("ann", "star", "bakery", "leaver")
    assert await api.scroll("ann") == []

    old = {"post_id": "imported", "author_id": "bakery", "text": "Old", "create_time": _LONG_AGO}
    imports = [
        {"users": [{"user_id": "diary", "private": True}]},
        {"follows": [{"user_id": "ann", "target_id": "diary"}]},
        {"blocks": [{"user_id": "star", "target_id": "troll"}]},
        {"posts": [old]},
        {"reactions": [{"user_id": "ann", "post_id": "imported"}]},
    ]
    for records in imports:
        assert (await api.call("ImportRecords", records=records, import_id="move")).loaded == 1
    for author in ("star", "bakery", "diary", "leaver"):
        await api.post(author, f"by-{author}", request_id="first")
    # Each comes ahead of its post.
    await api.react("ann", "late", source_version=4)
    await api.delete("bakery", "dropped", source_version=3)
    await api.post("bakery", "late", source_version=2)
    await api.post("bakery", "dropped", source_version=1)
    await see(api, "ann", "by-star")
    await api.call("DeleteUser", user_id="leaver")
    assert (await api.call("WaitForFanout")).set_aside_jobs == 0

    expected = ["late", "by-diary", "by-bakery", "by-star", "imported"]
    for pages in await asyncio.gather(*(api.scroll("ann", page_size=2) for _ in range(8))):
        assert pages == expected
    assert sorted(await api.scroll("ann", **RANKED)) == sorted(expected)
    assert (await api.counts("late")).reactions == (await api.counts("imported")).reactions == 1
    await api.create_feed("bakery", "club", visibility="PRIVATE")
    await api.join("club", "cat")
    await api.call("MuteKeyword", user_id="cat", keyword="spoiler")
    await api.post("bakery", "in-club", feed_ids=["club", "#bread"], mentioned_user_ids=["ann"])
    await api.react("cat", "in-club")
    await api.settle()
    assert await api.feed("#bread", "cat", order="FEED_ORDER_POPULAR") == ["in-club"]
    assert await api.feed("#bread") == []
    exported = await api.call("ExportRecords", kind="RECORD_KIND_BLOCKS")
    assert [block.target_id for block in exported.records.blocks] == ["troll"]
    assert any(records.versions for records in await snapshot(api))
