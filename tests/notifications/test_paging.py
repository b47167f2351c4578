"""Scrolls while groups move, and read tokens."""

import random

import pytest

from fanfold_server.notifications import listing
from tests.support.notifications import (
    badge,
    inbox,
    kinds,
    lines,
    mark_read,
    marks_in,
    page,
    rest_of,
)
from tests.support.site import code_of


async def liked_posts(api, count):
    """Their IDs, in the order of their groups."""
    post_ids = await api.post_many("ada", count)
    for post_id in reversed(post_ids):
        await api.react("ben", post_id)
    return post_ids


async def test_a_scroll_gives_each_group_once_while_groups_move_up_and_down(api):
    post_ids = await liked_posts(api, 6)
    await api.react("cy", post_ids[5])
    await api.react("troll", post_ids[4])
    await api.relate("Mute", "ada", "troll")
    assert [it[1] for it in await inbox(api, "ada")] == [post_ids[5], *post_ids[:5]]
    first = await page(api, "ada", page_size=2)

    await api.call("Unreact", user_id="cy", post_id=post_ids[5])
    await api.relate("Unmute", "ada", "troll")
    await api.react("dee", post_ids[3])
    await api.follow("dee", "ada")
    await api.settle()

    pages = await rest_of(api, "ada", first, page_size=2)
    assert sorted(it[1] for it in lines(*pages)) == sorted(post_ids)
    assert "dee" not in {actor for it in lines(*pages) for actor in it[2:]}
    assert all(marks_in(api, "ada", it) == marks_in(api, "ada", first) for it in pages)
    await api.call("MarkNotificationsRead", user_id="ada", read_token=pages[-1].read_token)
    await inbox(api, "ada")
    assert await badge(api, "ada") == 2


async def test_a_scroll_ends_empty_once_its_reader_is_deleted(api):
    await liked_posts(api, 3)
    await inbox(api, "ada")
    first = await page(api, "ada", page_size=1)
    assert any(marks_in(api, "ada", first))

    await api.call("DeleteUser", user_id="ada")

    last = await page(api, "ada", page_token=first.next_page_token)
    assert (list(last.groups), last.unread_count, last.next_page_token) == ([], 0, "")
    assert not marks_in(api, "ada", last)


@pytest.mark.parametrize("most_passed", [2, 50])
async def test_groups_whose_latest_acts_are_undone_keep_their_earlier_places(
    api, monkeypatch, most_passed
):
    monkeypatch.setattr(listing, "_MAX_PASSED", most_passed)
    post_ids = await liked_posts(api, 9)
    shuffled = random.Random(1).sample(post_ids, len(post_ids))
    for post_id in shuffled:
        await api.react("cy", post_id)
    await api.settle()
    for post_id in shuffled:
        await api.call("Unreact", user_id="cy", post_id=post_id)
    await api.settle()

    pages = await rest_of(api, "ada", await page(api, "ada", page_size=2), page_size=2)
    given = [it[1] for it in lines(*pages)]
    assert given == post_ids if most_passed == 50 else sorted(given) == sorted(post_ids)
    assert [len(it.groups) for it in pages] == [2, 2, 2, 2, 1]


async def test_a_page_is_full_behind_many_hidden_groups(api):
    post_ids = await liked_posts(api, 3)
    spam = [{"create_post": {"author_id": "troll", "text": "x", "mentioned_user_ids": ["ada"]}}]
    await api.call("BatchWrite", requests=spam * 250)
    await api.relate("Mute", "ada", "troll")

    assert [it[1] for it in await inbox(api, "ada")] == post_ids
    assert len((await page(api, "ada", page_size=3)).groups) == 3


async def test_a_like_that_comes_after_the_page_stays_unread(api):
    (post_id,) = await liked_posts(api, 1)
    await api.follow("ben", "ada")
    await api.settle()
    seen = await page(api, "ada")
    await api.react("cy", post_id)
    await api.settle()

    await mark_read(api, "ada", seen)

    assert [group.unread for group in (await page(api, "ada")).groups] == [True, False]
    assert await badge(api, "ada") == 1
    await api.call("Unreact", user_id="cy", post_id=post_id)
    await api.settle()
    assert await badge(api, "ada") == 0


async def test_a_token_marks_only_its_types_and_an_old_one_unmarks_nothing(api):
    empty = await page(api, "ada")
    await liked_posts(api, 2)
    await api.follow("ben", "ada")
    await api.settle()
    follows = await page(api, "ada", types=kinds("FOLLOW", "MENTION"))
    assert lines(follows) == [("FOLLOW", "", "ben")] and follows.unread_count == 1

    await mark_read(api, "ada", follows)
    assert await badge(api, "ada") == await badge(api, "ada", types=kinds("REACTION")) == 2
    assert await badge(api, "ada", types=kinds("FOLLOW")) == 0

    tokens = (await page(api, "ada")).read_token, follows.read_token, empty.read_token
    marks = [
        {"mark_notifications_read": {"user_id": "ada", "read_token": it, "source_version": version}}
        for version, it in enumerate(tokens)
    ]
    reply = await api.call("BatchWrite", requests=marks)
    assert not any(result.HasField("error") for result in reply.results)
    assert await badge(api, "ada") == 0


async def test_tokens_work_only_for_their_own_user_and_types(api):
    await liked_posts(api, 2)
    await api.settle()
    first = await page(api, "ada", page_size=1)
    token = first.next_page_token

    for call in (
        page(api, "ben", page_token=token),
        page(api, "ada", page_token=token, types=kinds("REACTION")),
        page(api, "ada", page_token=first.read_token),
        page(api, "ada", types=[0]),
        badge(api, "ada", types=[99]),
        mark_read(api, "ben", first),
        api.call("MarkNotificationsRead", user_id="ada", read_token=token),
        api.call("MarkNotificationsRead", user_id="ada"),
    ):
        assert await code_of(call) == "INVALID_ARGUMENT"


async def test_an_empty_list_does_not_mark_a_request_that_was_withdrawn(api):
    await api.set_private("ada")
    await api.follow("ben", "ada")
    await api.settle()
    await api.unfollow("ben", "ada")
    assert await inbox(api, "ada") == []
    await mark_read(api, "ada")

    await api.follow("ben", "ada")
    await api.settle()
    assert await badge(api, "ada") == 1
