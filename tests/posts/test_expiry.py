"""Posts that disappear by themselves."""

from tests.support.moderation import in_hours, let_hours_pass
from tests.support.screens import thread
from tests.support.site import code_of
from tests.support.waiting import eventually


async def test_a_story_is_gone_from_every_read_at_its_moment_with_no_job(site):
    api = await site.start(run_workers=False, post_lru_seconds=3600)
    await api.follow("reader", "ann", "bob")
    await api.post("ann", "root")
    story = {"reply_to_post_id": "root", "expire_time": in_hours(1), "request_id": "once"}
    await api.post("ann", "story", **story)
    await api.reply("cat", "story", "answer")
    await api.post("bob", "quote", repost_of_post_id="story")
    await api.repost("bob", "story", "repost")
    await site.run_jobs(api)
    assert await api.scroll("reader") == ["repost", "quote", "root"]
    assert (await api.call("GetPost", post_id="story")).post.HasField("expire_time")

    await let_hours_pass(site, 2, api)

    for _ in range(2):
        assert await api.scroll("reader") == ["quote", "root"]
        assert await api.profile("ann", viewer_id="ann") == ["root"]
        assert await thread(api, "root") == [(1, None), (2, "answer")]
        assert not (await api.call("GetPost", post_id="quote")).HasField("original")
        assert await code_of(api.react("reader", "story")) == "NOT_FOUND"
        edit = api.call("EditPost", author_id="ann", post_id="story", text="more")
        assert await code_of(edit) == "NOT_FOUND"
        retry = await api.call("CreatePost", author_id="ann", post_id="story", text="text", **story)
        assert retry.post.deleted


async def test_an_expired_post_is_erased_and_uncounted(site, api):
    await api.post("ann", "root")
    await api.post("bob", "story", reply_to_post_id="root", expire_time=in_hours(1))
    await api.post("bob", "longer", expire_time=in_hours(3))
    late = {"post_id": "replayed", "text": "text", "expire_time": in_hours(-1), "source_version": 1}
    assert (await api.call("CreatePost", author_id="bob", **late)).post.deleted
    assert not await api.can_get("replayed")
    assert (await api.counts("root")).replies == 1

    await let_hours_pass(site, 2, api)

    kept = "SELECT array_agg(post_id ORDER BY post_id) FROM fanfold.posts WHERE text <> ''"

    async def is_erased():
        return await site.sql.fetchval(kept) == ["longer", "root"]

    await eventually(is_erased)
    assert (await api.counts("root")).replies == 0
    deleted = await api.call("ListEvents", types=["EVENT_TYPE_POST_DELETED"])
    assert sorted(event.post_id for event in deleted.events) == ["replayed", "story"]


async def test_an_expiry_must_be_ahead_and_on_a_post_with_content(api):
    await api.post("ann", "post", source_version=1)

    assert await code_of(api.post("ann", expire_time=in_hours(-1))) == "INVALID_ARGUMENT"
    repost = api.post("bob", text="", repost_of_post_id="post", expire_time=in_hours(1))
    assert await code_of(repost) == "INVALID_ARGUMENT"


async def test_the_highest_create_sets_the_expiry_in_any_order(site, api):
    creates = [(1, {"expire_time": in_hours(1)}), (2, {}), (3, {"expire_time": in_hours(3)})]
    for post_id, order in {"rising": creates, "falling": creates[::-1]}.items():
        for version, fields in order:
            await api.post("ann", post_id, source_version=version, **fields)

    await let_hours_pass(site, 2, api)
    assert await api.profile("ann") == ["falling", "rising"]
    await let_hours_pass(site, 4, api)
    assert await api.profile("ann") == []


async def test_a_create_below_a_delete_sets_the_expiry_of_what_may_be_restored(site, api):
    for post_id in "in-order", "overtaken":
        await api.post("ann", post_id, source_version=1, expire_time=in_hours(1))
    await api.delete("ann", "overtaken", source_version=3)
    for post_id in "in-order", "overtaken":
        await api.post("ann", post_id, source_version=2)
    await api.delete("ann", "in-order", source_version=3)

    await let_hours_pass(site, 2, api)

    for post_id in "in-order", "overtaken":
        await api.post("ann", post_id, source_version=4)
    assert await api.profile("ann") == ["overtaken", "in-order"]


async def test_a_create_that_restores_a_post_too_late_leaves_it_deleted(site, api):
    await api.post("ann", "root")
    story = {"post_id": "story", "text": "text", "reply_to_post_id": "root"}
    await api.call("CreatePost", author_id="bob", source_version=1, **story)
    await api.delete("bob", "story", source_version=2)

    for _ in range(2):
        late = {"source_version": 3, "expire_time": in_hours(-1)}
        assert (await api.call("CreatePost", author_id="bob", **late, **story)).post.deleted

    async def is_erased():
        return await site.sql.fetchval("SELECT deleted FROM fanfold.posts WHERE post_id = 'story'")

    assert not await api.can_get("story")
    await eventually(is_erased)
    assert (await api.counts("root")).replies == 0
