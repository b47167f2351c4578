"""Refreshing: everything new, once."""

from tests.support.site import ids


async def refresh(api, token, **fields):
    """The new posts, and the token for the next refresh."""
    pages = await api.pages("reader", refresh_token=token, **fields)
    assert not any(page.may_repeat or page.degraded for page in pages)
    return ids(*pages), pages[-1].refresh_token


async def test_a_refresh_gives_only_the_news(api):
    await api.make_famous("star")
    await api.follow("reader", "friend", "star")
    await api.post("friend", "old")
    await api.settle()
    token = (await api.home("reader")).refresh_token
    for author in ("friend", "star", "reader"):
        await api.post(author, author)
    await api.settle()

    news, token = await refresh(api, token)

    assert news == ["reader", "star", "friend"]
    assert (await refresh(api, token))[0] == []


async def test_not_modified_hydrates_nothing(site):
    # With no workers, since a post's job also touches its cached copy.
    api = await site.start(post_lru_seconds=0, outbox_cache_seconds=60, run_workers=False)
    await api.post_many("reader", 3)
    # The watermark is a minute behind, so these posts are all above it.
    first = await api.home("reader")

    async with site.redis_commands() as unchanged, site.tables_locked():
        page = await api.home("reader", refresh_token=first.refresh_token, timeout=5)
    await api.post("reader", "new")
    async with site.redis_commands() as changed:
        news = await api.home("reader", refresh_token=page.refresh_token)

    assert page.not_modified and not (page.items or page.next_page_token)
    assert not any(":post4:" in word for command in unchanged for word in command)
    assert ids(news) == ["new"] and not news.not_modified
    assert any(":post4:" in word for command in changed for word in command)


async def test_a_gap_is_bounded_at_both_ends(api):
    await api.post_many("reader", 3, prefix="old")
    await api.settle()
    token = (await api.home("reader")).refresh_token
    gap = await api.post_many("reader", 7, prefix="gap")
    first = await api.home("reader", refresh_token=token, page_size=3)

    later = await api.post_many("reader", 2, prefix="later")
    pages = await api.pages("reader", first, refresh_token=token, page_size=3)

    assert ids(*pages) == gap
    assert (await refresh(api, pages[-1].refresh_token))[0] == later


async def test_a_refresh_leads_to_the_deferred_celebrities_news(site):
    api = await site.start(celebrity_threshold=1, max_outboxes=1)
    await api.follow("reader", "deferred", "named")
    await api.post("deferred", "old")
    await api.post("named")
    await api.settle()
    token = (await api.pages("reader"))[-1].refresh_token
    await api.post("deferred", "new")
    await api.settle()

    first, second = await api.pages("reader", refresh_token=token)

    assert first.not_modified and first.deferred_outboxes == 1
    assert ids(first, second) == ["new"]
    assert (await refresh(api, second.refresh_token))[0] == []


async def test_a_token_that_overflows_says_may_repeat_and_still_loses_nothing(site):
    api = await site.start(run_workers=False, refresh_memory=3)
    token = (await api.home("reader")).refresh_token
    posts = await api.post_many("reader", 5)
    news, token = await refresh(api, token)
    assert news == posts

    repeated = await api.home("reader", refresh_token=token)
    assert repeated.may_repeat and ids(repeated) == posts[3:]

    await site.run_jobs(api)
    await api.settle()
    last_doubt = await api.home("reader", refresh_token=repeated.refresh_token)
    assert (await refresh(api, last_doubt.refresh_token))[0] == []


async def test_a_post_hidden_by_a_stale_outbox_comes_in_a_later_refresh(site):
    reader_side = await site.start(celebrity_threshold=1, outbox_cache_seconds=0.5)
    writer_side = await site.start(celebrity_threshold=1)
    await writer_side.follow("reader", "star")
    await writer_side.post("star", "old")
    await reader_side.settle()
    token = (await reader_side.home("reader")).refresh_token

    await writer_side.post("star", "new")
    await writer_side.settle()
    early, token = await refresh(reader_side, token)
    await reader_side.settle()
    late, _ = await refresh(reader_side, token)

    assert early + late == ["new"]
