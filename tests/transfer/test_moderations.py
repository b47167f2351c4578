"""Importing and exporting moderations and hidden replies."""

from tests.support.histories import export, restore, snapshot
from tests.transfer.records import load, post, tally

VISIBLE, AUTHOR_ONLY, HIDDEN = 1, 2, 3
PAST, FUTURE = {"seconds": 1_700_000_000}, {"seconds": 7_000_000_000}


def moderation(state, **fields):
    return {"state": state} | ({} if "user_id" in fields else {"post_id": "rye"}) | fields


async def sees(api, post_id):
    """Whether a stranger can, and whether its author can."""
    await api.call("WaitForFanout")
    return await api.can_get(post_id, "stranger"), await api.can_get(post_id, "bakery")


async def test_they_hold_from_a_posts_first_moment_and_a_bad_one_is_refused_alone(api):
    await api.call("DeleteUser", user_id="gone")
    # This caches them as unknown users.
    for user in ("bakery", "troll"):
        await api.home(user)
    records = [
        moderation(AUTHOR_ONLY, reason="Spam"),
        moderation(AUTHOR_ONLY, user_id="troll", expire_time=FUTURE),
        moderation(HIDDEN, post_id="erased", reason="Names a child"),
        moderation(HIDDEN, post_id="served", expire_time=PAST),
        moderation(HIDDEN, user_id="gone"),
        moderation(0),
        moderation(HIDDEN, user_id="troll", post_id="rye"),
        moderation(HIDDEN, update_time=FUTURE),
    ]
    refused = {4: "USER_DELETED"} | dict.fromkeys([5, 6, 7], "INVALID_FIELD")
    hides = [{"post_id": "rude"}, {"post_id": "kind", "hidden": False}, {}]
    replies = [post(it, "fan", 2, reply_to_post_id="served") for it in ("rude", "kind")]
    posts = [post("rye"), post("served"), post("boo", "troll"), post("erased", deleted=True)]

    assert tally(await load(api, moderations=records)) == (3, 1, refused)
    assert tally(await load(api, reply_hides=hides)) == (1, 1, {2: "INVALID_FIELD"})
    await load(api, posts=posts + replies)

    assert tally(await load(api, moderations=records)) == (0, 4, refused)
    assert await sees(api, "rye") == (False, True)
    assert await api.can_get("boo", "troll") and not await api.can_get("boo", "fan")
    assert await api.replies("served") == ["kind"]
    assert {it.reason for it in await export(api, "moderations", page_size=1)} == {"Spam", ""}
    for user in ("bakery", "troll", "fan"):
        assert not any(it.moderations or it.reply_hides for it in await snapshot(api, user_id=user))


async def test_the_stricter_one_wins_within_an_import_and_a_later_import_corrects_it(api):
    await api.post("bakery", "rye")
    assert await sees(api, "rye") == (True, True)
    one = {"import_id": "one"}

    looser = [moderation(AUTHOR_ONLY), moderation(HIDDEN, expire_time=FUTURE), moderation(VISIBLE)]
    first = await load(api, one, moderations=[looser[0], moderation(HIDDEN), looser[2]])
    assert tally(first) == (2, 0, {2: "CONFLICT"})
    second = await load(api, one | {"overwrite": True}, moderations=looser)
    assert tally(second) == (0, 0, dict.fromkeys(range(3), "CONFLICT"))
    assert await sees(api, "rye") == (False, False)

    assert tally(await load(api, moderations=[moderation(VISIBLE)])) == (1, 0, {})
    assert await sees(api, "rye") == (True, True)


async def test_an_old_export_undoes_no_live_write_even_after_a_move(site, api):
    await api.reply("fan", await api.post("bakery", "spelt"), "rude")
    await api.post("bakery", "rye")
    await api.call("Moderate", **moderation(HIDDEN))
    await api.call("HideReply", user_id="bakery", post_id="rude", hidden=True)
    old = await snapshot(api)
    await api.call("Moderate", **moderation(VISIBLE))
    await api.call("HideReply", user_id="bakery", post_id="rude", hidden=False)
    moved = await site.start_another()
    assert await restore(moved, old) == await restore(moved, await snapshot(api)) == []

    for server in (api, moved):
        assert await restore(server, old) == ["NEWER_WRITE"] * 2
        assert await sees(server, "rye") == (True, True)
        assert await server.replies("spelt") == ["rude"]

    # With no time of its own, a record may hide more, but not less.
    undated = [moderation(AUTHOR_ONLY)], [moderation(VISIBLE)]
    replies = [tally(await load(api, moderations=it)) for it in undated]
    assert replies == [(1, 0, {}), (0, 0, {0: "NEWER_WRITE"})]
    assert await restore(api, old, overwrite=True) == []
    assert await sees(api, "rye") == (False, False)
    assert await api.replies("spelt") == []


async def test_a_version_decides_until_a_higher_one_comes(api):
    await api.post("bakery", "rye")
    await load(api, moderations=[moderation(AUTHOR_ONLY, source_version=5)])

    await api.call("Moderate", **moderation(VISIBLE, source_version=4))
    stale = [moderation(HIDDEN), moderation(VISIBLE, source_version=5)]
    assert tally(await load(api, moderations=stale)) == (0, 2, {})
    assert await sees(api, "rye") == (False, True)

    assert (await load(api, moderations=[moderation(VISIBLE, source_version=7)])).loaded == 1
    await api.call("Moderate", **moderation(HIDDEN, source_version=6))
    assert await sees(api, "rye") == (True, True)
