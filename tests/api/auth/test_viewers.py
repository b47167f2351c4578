"""What a viewer may learn of other accounts. An end user's JWT is always the viewer."""

import pytest

from fanfold import AsyncClient, FanfoldError
from tests.api.auth.credentials import KEYS, token_for


@pytest.fixture
async def app(guarded):
    """Owl and fan follow each other, and so do owl and pal. Asker waits for an answer."""
    async with (
        AsyncClient(guarded.parts.address, token=KEYS["write"]) as writer,
        AsyncClient(guarded.parts.address, token=KEYS["read"]) as reader,
    ):
        for user in ("fan", "pal"):
            await writer.follow(user, "owl")
            await writer.follow("owl", user)
        yield writer, reader


async def lists(client, **viewer):
    """Owl's followers and follows, which are the same people, or why both are refused."""
    found = []
    for pager, side in [(client.iter_followers, "user_id"), (client.iter_follows, "target_id")]:
        try:
            found.append([getattr(it, side) async for it in pager("owl", page_size=1, **viewer)])
        except FanfoldError as error:
            found.append((error.code.name, error.reason))
    assert found[0] == found[1]
    return found[0]


async def test_a_private_accounts_lists_are_for_it_and_its_followers_and_a_block_hides_them(
    guarded, app
):
    writer, reader = app
    whole, hidden = ["pal", "fan"], ("PERMISSION_DENIED", "LIST_IS_HIDDEN")

    async def check(expected):
        assert await lists(reader) == whole
        for viewer, outcome in expected.items():
            async with AsyncClient(guarded.parts.address, token=token_for(viewer)) as user:
                assert await lists(user) == await lists(user, viewer_id=viewer) == outcome, viewer
            assert await lists(reader, viewer_id=viewer) == outcome, viewer

    await writer.block("owl", "blocked")
    await writer.block("blocker", "owl")
    await writer.block("pal", "shunned")
    await writer.mute("owl", "muted")
    await check(
        {"unknown": whole, "muted": whole, "shunned": ["fan"], "blocked": hidden, "blocker": hidden}
    )

    await writer.update_user("owl", private=True)
    await writer.follow("asker", "owl")
    await check({"owl": whole, "fan": whole, "asker": hidden, "unknown": hidden, "blocked": hidden})


async def test_a_page_token_does_not_outlast_the_right_to_the_list(app):
    writer, reader = app
    await writer.update_user("owl", private=True)
    token = (await reader.list_followers("owl", viewer_id="fan", page_size=1)).next_page_token

    await writer.remove_follower("owl", "fan")

    with pytest.raises(FanfoldError, match="hidden from the viewer"):
        await reader.list_followers("owl", viewer_id="fan", page_token=token)


async def test_an_end_user_cannot_get_past_a_block_by_naming_no_viewer(guarded, app):
    writer, _ = app
    await writer.create_post("owl", "Hoot.", post_id="hoot")
    await writer.block("owl", "fan")

    async with AsyncClient(guarded.parts.address, token=token_for("fan")) as fan:
        assert not (await fan.get_profile_feed("owl")).items
        for attempt in (
            fan.get_post("hoot"),
            fan.list_replies("hoot"),
            fan.edit_post("fan", "hoot", "Mine."),
            fan.delete_post("fan", "hoot"),
        ):
            with pytest.raises(FanfoldError) as failed:
                await attempt
            assert failed.value.code.name == "NOT_FOUND"


async def test_a_scroll_begun_with_no_viewer_goes_on_for_an_end_user_under_their_blocks(
    guarded, app
):
    writer, reader = app
    await writer.create_post("pal", "Who?", post_id="call")
    for post_id in ("first", "second"):
        await writer.create_post("owl", "Hoot.", post_id=post_id, reply_to_post_id="call")
    await writer.block("owl", "fan")

    for method, name in [("get_profile_feed", "owl"), ("list_replies", "call")]:
        token = (await getattr(reader, method)(name, page_size=1)).next_page_token
        for viewer, expected in [("pal", ["first"]), ("fan", [])]:
            async with AsyncClient(guarded.parts.address, token=token_for(viewer)) as user:
                page = await getattr(user, method)(name, page_token=token)
            assert [item.post.post_id for item in page.items] == expected, (method, viewer)
