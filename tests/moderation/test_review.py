"""What moderators can read: GetModeration, ListModerations and ReviewPosts."""

from fanfold.v1.feed_pb2 import ModerationState
from fanfold_server.infra.limits import MAX_REPLY_BYTES
from tests.support.moderation import in_hours, let_hours_pass, moderate
from tests.support.site import code_of


def brief(moderation):
    state = ModerationState.Name(moderation.state).removeprefix("MODERATION_STATE_")
    return moderation.user_id or moderation.post_id, state, moderation.reason


async def listed(api, method, **fields):
    pages = await api.to_the_end(method, **fields)
    return [[brief(item.moderation)[0] for item in page.items] for page in pages]


async def test_a_moderator_reads_what_is_hidden_with_its_reasons(site):
    api = await site.start(run_workers=False)
    await api.call("UpdateUser", user_id="troll", private=True, payload=b"name")
    await api.post("troll", "troll", text="rude", audience="AUDIENCE_FOLLOWERS")

    async def read(**fields):
        return (await api.call("GetModeration", **fields)).item

    untouched = (await read(post_id="troll")).moderation
    assert brief(untouched) == ("troll", "VISIBLE", "") and not untouched.HasField("update_time")
    await moderate(api, "HIDDEN", post_id="troll", reason="abuse")
    ends = in_hours(1)
    await moderate(api, "AUTHOR_ONLY", user_id="troll", reason="spam", expire_time=ends)

    post, user = await read(post_id="troll"), await read(user_id="troll")
    assert (post.post.text, post.user.payload) == ("rude", b"name")
    assert brief(post.moderation) == ("troll", "HIDDEN", "abuse") and post.moderation.post_id
    assert (post.author_moderation, post.user) == (user.moderation, user.user)
    assert brief(user.moderation) == ("troll", "AUTHOR_ONLY", "spam")
    assert user.moderation.expire_time.seconds == int(ends.timestamp())
    assert not (user.HasField("post") or user.HasField("author_moderation"))

    await api.post("ben", "story", expire_time=in_hours(1))
    await let_hours_pass(site, 2)
    assert brief((await read(user_id="troll")).moderation) == ("troll", "VISIBLE", "")
    await api.call("DeleteUser", user_id="troll")
    for field, gone in ("post_id", "story"), ("user_id", "troll"), ("post_id", "troll"):
        assert await code_of(read(**{field: gone})) == "NOT_FOUND"
        assert await code_of(read(**{field: "unknown"})) == "NOT_FOUND"
    for wrong in {}, {"user_id": "ben", "post_id": "story"}, {"user_id": "\0"}:
        assert await code_of(read(**wrong)) == "INVALID_ARGUMENT"


async def test_the_list_has_what_is_still_hidden_and_still_exists_last_moderated_first(site):
    api = await site.start(run_workers=False)
    for post_id in "kept", "restored", "timed", "deleted":
        await api.post("ada", post_id)
    await api.post("ada", "story", expire_time=in_hours(1))
    await api.post("gone", "orphan")
    await api.reply("ben", "kept", "reply")
    await api.call("HideReply", user_id="ada", post_id="reply", hidden=True)
    await moderate(api, "AUTHOR_ONLY", user_id="ben")
    for post_id in "kept", "restored", "deleted", "story", "orphan":
        await moderate(api, "HIDDEN", post_id=post_id)
    await moderate(api, "HIDDEN", post_id="timed", expire_time=in_hours(1))
    await moderate(api, "HIDDEN", user_id="gone")
    await moderate(api, "AUTHOR_ONLY", post_id="early", source_version=1)
    await moderate(api, "HIDDEN", user_id="cy")
    await moderate(api, "AUTHOR_ONLY", user_id="ben", reason="again")
    await moderate(api, "VISIBLE", post_id="restored")
    await api.delete("ada", "deleted", source_version=1)
    await api.call("DeleteUser", user_id="gone")
    await let_hours_pass(site, 2)

    assert await listed(api, "ListModerations", page_size=2) == [["ben", "cy"], ["early", "kept"]]
    hidden = {"state": "MODERATION_STATE_HIDDEN", "page_size": 1}
    assert await listed(api, "ListModerations", **hidden) == [["cy"], ["kept"]]
    early = (await api.call("ListModerations", state="MODERATION_STATE_AUTHOR_ONLY")).items[1]
    assert [field.name for field, _ in early.ListFields()] == ["moderation"]
    token = (await api.call("ListModerations", **hidden)).next_page_token
    for wrong in {"state": "MODERATION_STATE_VISIBLE"}, {"state": 9}, {"page_token": token}:
        assert await code_of(api.call("ListModerations", **wrong)) == "INVALID_ARGUMENT"


async def test_a_review_has_all_of_an_authors_posts_that_exist(site):
    api = await site.start(run_workers=False, celebrity_threshold=3)
    await api.post("ben", "other")
    await api.post("ada", "pushed", audience="AUDIENCE_FOLLOWERS")
    await api.make_famous("ada")
    await api.reply("ada", "other", "reply")
    await api.post("ada", "story", expire_time=in_hours(1))
    await api.post("ada", "deleted")
    await api.repost("ada", "other", "repost")
    await api.delete("ada", "deleted")
    await moderate(api, "HIDDEN", post_id="repost", reason="spam")
    await moderate(api, "HIDDEN", user_id="ada", reason="bot")
    await let_hours_pass(site, 2)

    found = await listed(api, "ReviewPosts", author_id="ada", page_size=2)

    assert found == [["repost", "reply"], ["pushed"]]
    first = await api.call("ReviewPosts", author_id="ada", page_size=1)
    assert brief(first.items[0].moderation) == ("repost", "HIDDEN", "spam")
    assert brief(first.items[0].author_moderation) == ("ada", "HIDDEN", "bot")
    assert await listed(api, "ReviewPosts", author_id="unknown") == [[]]
    for wrong in {}, {"author_id": "ben", "page_token": first.next_page_token}:
        assert await code_of(api.call("ReviewPosts", **wrong)) == "INVALID_ARGUMENT"


async def test_large_pages_end_early_and_decisions_of_one_moment_each_come_once(site):
    api = await site.start(run_workers=False, max_page_size=1_000)
    await api.call("UpdateUser", user_id="ada", payload=bytes(8_192))
    post_ids = [f"p{n:03}" for n in range(300)]
    post = {"author_id": "ada", "payload": bytes(8_000)}
    posts = [{"create_post": {"post_id": it, **post}} for it in post_ids]
    hides = [{"moderate": {"post_id": it, "state": 2 + at % 2}} for at, it in enumerate(post_ids)]
    for writes in posts, hides:
        await api.call("BatchWrite", requests=writes)
    await site.sql.execute("UPDATE fanfold.moderations SET update_time = now()")

    for method, fields in ("ListModerations", {}), ("ReviewPosts", {"author_id": "ada"}):
        full, rest = await api.to_the_end(method, page_size=1_000, **fields)
        assert 0.9 * MAX_REPLY_BYTES < full.ByteSize() <= MAX_REPLY_BYTES
        assert [it.post.post_id for it in (*full.items, *rest.items)] == post_ids[::-1]
