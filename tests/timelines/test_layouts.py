"""Switching the timeline layout needs no migration, even with both at work."""


async def test_servers_of_both_layouts_can_take_turns_without_a_hole(site):
    servers = [
        await site.start(timeline_layout=layout, run_workers=False, timeline_cap=4)
        for layout in ("zset", "packed")
    ]
    await servers[0].follow("reader", "friend")

    for pusher, reader in [(0, 0), (0, 0), (1, 0), (0, 1), (1, 1), (0, 1), (1, 0)]:
        await servers[pusher].post("friend")
        await site.run_jobs(servers[pusher])

        assert await servers[reader].scroll("reader") == await site.expected_feed("reader")
        assert (
            await site.redis.type(servers[0].keys.timeline("reader"))
            == [b"zset", b"string"][reader]
        )
