"""ListReactions: its order, whom it leaves out, and what a page costs."""

from base64 import urlsafe_b64decode

from fanfold_server.infra.limits import MAX_REPLY_BYTES
from fanfold_server.infra.postgres.database import PLANNED_ONCE
from fanfold_server.reactions import listing
from tests.support.moderation import moderate
from tests.support.rows_read import counting_rows_read
from tests.support.site import code_of


async def pages(api, post_id="p", **fields):
    return await api.to_the_end("ListReactions", post_id=post_id, **fields)


async def reactors(api, **fields):
    return [it.user_id for page in await pages(api, **fields) for it in page.reactions]


async def test_reactions_come_newest_first_across_kinds_even_a_kind_that_is_retired(site, api):
    await api.post("ada", "p")
    await api.repost("zed", "p", "again")
    assert await reactors(api) == []
    for user, kind in ("ben", "wow"), ("cy", "like"), ("dee", "wow"), ("eve", "like"), ("fay", ""):
        await api.react(user, "p", kind=kind)
    await api.react("cy", "p", kind="angry")
    await api.call("Unreact", user_id="fay", post_id="p")
    later = await site.start(reaction_kinds="like,love,wow")

    found = await pages(later, "again", page_size=2)

    assert [[(it.user_id, it.kind) for it in page.reactions] for page in found] == [
        [("eve", "like"), ("dee", "wow")],
        [("cy", "angry"), ("ben", "wow")],
    ]
    times = [it.create_time.ToMicroseconds() for page in found for it in page.reactions]
    assert times == sorted(set(times), reverse=True) and not found[0].users
    assert await reactors(later, kind="wow", page_size=1) == ["dee", "ben"]
    assert await reactors(later, kind="love") == []
    token = found[0].next_page_token
    for wrong in (
        {"post_id": ""},
        {"post_id": "p", "kind": "angry"},
        {"post_id": "p", "page_size": -1},
        {"post_id": "p", "include": [0]},
        {"post_id": "p", "page_token": token},
        {"post_id": "again", "page_token": token, "kind": "wow"},
    ):
        assert await code_of(later.call("ListReactions", **wrong)) == "INVALID_ARGUMENT"


async def test_a_list_has_the_accounts_and_the_posts_that_its_viewer_may_see(api):
    await api.post("ada", "p")
    await api.post("ada", "close", audience="AUDIENCE_FOLLOWERS")
    for user in "muted", "private", "blocked", "blocking", "deleted", "quiet", "banned":
        await api.react(user, "p")
    await api.call("UpdateUser", user_id="private", private=True, payload=b"name")
    await api.relate("Mute", "ben", "muted")
    await api.relate("Block", "ben", "blocked")
    await api.relate("Block", "blocking", "ben")
    await api.call("DeleteUser", user_id="deleted")
    await moderate(api, "AUTHOR_ONLY", user_id="quiet")
    await moderate(api, "HIDDEN", user_id="banned")

    (page,) = await pages(api, viewer_id="ben", page_size=2, include=["INCLUDE_USERS"])
    assert [it.user_id for it in page.reactions] == ["private", "muted"]
    assert {key: it.payload for key, it in page.users.items()} == {"private": b"name", "muted": b""}
    everyone = ["blocking", "blocked", "private", "muted"]
    assert await reactors(api) == await reactors(api, viewer_id="banned") == everyone
    assert await reactors(api, viewer_id="quiet") == ["quiet", *everyone]

    await moderate(api, "VISIBLE", user_id="banned")
    assert await reactors(api) == ["banned", *everyone]
    await moderate(api, "AUTHOR_ONLY", post_id="p")
    assert await reactors(api, viewer_id="ada") == ["banned", *everyone]
    for post_id in "p", "close", "unknown":
        assert await code_of(pages(api, post_id, viewer_id="ben")) == "NOT_FOUND"


async def test_a_token_that_stops_at_a_hidden_account_does_not_name_it(site, api, monkeypatch):
    monkeypatch.setattr("fanfold_server.api.pages._MAX_ROUNDS", 1)
    await api.post("ada", "p")
    for user in "ben", "troll", "imp":
        await api.react(user, "p")
    for user in "troll", "imp":
        await moderate(api, "HIDDEN", user_id=user)
    made, actor = await site.sql.fetchrow(
        "SELECT (extract(epoch FROM create_time) * 1e6)::bigint, actor FROM fanfold.reactions "
        "WHERE actor = $1",
        await site.number("troll"),
    )

    empty, last = await pages(api, page_size=1)

    assert not empty.reactions and [it.user_id for it in last.reactions] == ["ben"]
    token = urlsafe_b64decode(f"{empty.next_page_token}==")
    assert made.to_bytes(8) not in token and actor.to_bytes(4) not in token


async def test_a_page_of_large_users_ends_early(site):
    api = await site.start(max_page_size=1_000)
    await api.post("ada", "p")
    fans = [f"fan-{n}" for n in range(530)]
    users = [{"user_id": it, "payload": bytes(8_192)} for it in fans]
    reactions = [{"user_id": it, "post_id": "p"} for it in fans]
    for records in {"users": users[:265]}, {"users": users[265:]}, {"reactions": reactions}:
        assert not (await api.call("ImportRecords", records=records)).refused

    full, rest = await pages(api, page_size=1_000, include=["INCLUDE_USERS"])

    assert 0.9 * MAX_REPLY_BYTES < full.ByteSize() <= MAX_REPLY_BYTES
    assert sorted(it.user_id for it in (*full.reactions, *rest.reactions)) == sorted(fans)
    assert set(full.users) == {it.user_id for it in full.reactions}


async def test_a_page_reads_no_more_rows_of_a_viral_post(site):
    await site.start(run_workers=False)
    await site.sql.execute(
        """INSERT INTO fanfold.reactions (post, actor, kind, create_time)
           SELECT 1, n, CASE WHEN n <= 3 THEN 'rare' WHEN n % 2 = 0 THEN 'like' ELSE 'retired' END,
                  timestamptz 'epoch' + n / 3 * interval '1 second'
           FROM generate_series(1, 10000) AS n;
           ANALYZE fanfold.reactions"""
    )
    counts = []
    for kind, after, newest in (
        ("", listing.START, 10_000),
        ("", listing.Cursor(1_000 * 10**6, 3_001), 3_000),
        ("rare", listing.START, 3),
    ):
        async with site.sql.transaction(), counting_rows_read(site.sql, ["reactions"], counts):
            await site.sql.execute(PLANNED_ONCE)
            rows = await listing.page(site.sql, 1, kind, after, 20)
        assert [row.cursor.actor for row in rows] == list(range(newest, 0, -1))[:20]

    assert 0 < max(counts) < 60
