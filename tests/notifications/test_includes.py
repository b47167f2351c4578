"""`include` on a list of notifications."""

from fanfold_server.infra.limits import MAX_REPLY_BYTES
from tests.support.moderation import moderate
from tests.support.notifications import page, rest_of

EVERYTHING = ["INCLUDE_USERS", "INCLUDE_PARENT", "INCLUDE_REPLY_PREVIEW"]


async def test_a_page_has_its_users_parents_and_replies_without_the_hidden_ones(api):
    await api.call("UpdateUser", user_id="fan", payload=b"name")
    await api.post("host", "top")
    await api.reply("ada", "top", "p")
    await api.follow("fan", "ada")
    await api.repost("cy", "p")
    await api.reply("ben", "p", "r")
    for user in "dee", "troll":
        await api.reply(user, "r", f"{user}-r")
    await moderate(api, "AUTHOR_ONLY", user_id="troll")
    await api.call("WaitForFanout")

    def added(listed):
        return [(it.parent.post_id, [r.post_id for r in it.replies]) for it in listed.groups]

    full = await page(api, "ada", include=EVERYTHING)
    assert added(full) == [("p", ["dee-r"]), ("top", ["r"]), ("", [])]
    assert set(full.users) == {"ada", "ben", "cy", "dee", "fan", "host"}
    assert full.users["fan"].payload == b"name"
    users = await page(api, "ada", include=["INCLUDE_USERS"])
    assert set(users.users) == {"ada", "ben", "cy", "fan"} and added(users) == [("", [])] * 3
    await moderate(api, "HIDDEN", post_id="top")
    parents = await page(api, "ada", include=["INCLUDE_PARENT"])
    assert added(parents) == [("p", []), ("", []), ("", [])] and not parents.users


async def test_a_page_that_would_be_too_large_ends_early_and_loses_nothing(site):
    api = await site.start(max_page_size=1_000)
    large = {"text": "x" * 2_000, "payload": bytes(8_000)}
    await api.post("ada", "p", **large)
    post_ids = [f"r{n}" for n in range(230)]
    reply = {"author_id": "ben", "reply_to_post_id": "p", **large}
    writes = [{"create_post": {"post_id": it, **reply}} for it in post_ids]
    await api.call("BatchWrite", requests=writes)
    await api.call("WaitForFanout")
    asked = {"page_size": 1_000, "include": ["INCLUDE_USERS", "INCLUDE_PARENT"]}

    full, rest = await rest_of(api, "ada", await page(api, "ada", **asked), **asked)

    assert 0.9 * MAX_REPLY_BYTES < full.ByteSize() <= MAX_REPLY_BYTES
    assert [it.post.post_id for it in (*full.groups, *rest.groups)] == post_ids[::-1]
