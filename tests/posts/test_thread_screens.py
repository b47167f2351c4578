"""GetThread and HideReply."""

import random
from base64 import urlsafe_b64decode
from datetime import UTC, datetime, timedelta

import pytest

from fanfold.v1.feed_pb2 import FeedItem
from tests.support.rows_read import counting_rows_read
from tests.support.screens import EVERYTHING, outline, thread
from tests.support.site import code_of


async def grow(api, parents, author_of=lambda _: "ann"):
    """Post n replies to post `parents[n - 1]`, and post 0 begins the thread."""
    start = datetime.now(UTC) - timedelta(days=1)
    posts = [
        {
            "post_id": str(n),
            "author_id": author_of(n),
            "text": "text",
            "create_time": start + timedelta(seconds=n),
            "reply_to_post_id": str(parents[n - 1]) if n else "",
        }
        for n in range(len(parents) + 1)
    ]
    assert not (await api.call("ImportRecords", records={"posts": posts})).refused
    await api.call("WaitForFanout")


def expected(parents, top, hidden=()):
    children = {}
    for n, parent in enumerate(parents, 1):
        children.setdefault(parent, []).append(n)

    def below(node, depth):
        for child in children.get(node, ()):
            under = list(below(child, depth + 1))
            if under or child not in hidden:
                yield from [(depth, None if child in hidden else str(child)), *under]

    return list(below(top, 1))


async def test_a_deleted_reply_leaves_a_placeholder_with_the_next_under_it(api):
    await api.post("ann", "root")
    for author, post_id, parent in ("bob", "1", "root"), ("cat", "2", "1"), ("dan", "3", "2"):
        await api.reply(author, parent, post_id)
    assert await thread(api, "root") == [(1, "1"), (2, "2"), (3, "3")]

    await api.delete("cat", "2")

    page = await api.call("GetThread", post_id="root", include=EVERYTHING)
    assert outline(page.items) == [(1, "1"), (2, None), (3, "3")]
    assert page.items[1] == FeedItem(depth=2, placeholder=True)
    assert (page.focus.post.post_id, set(page.users)) == ("root", {"ann", "bob", "dan"})
    below = await api.call("GetThread", post_id="3")
    assert outline(below.ancestors) == [(0, "root"), (0, "1"), (0, None)]
    assert await code_of(api.call("GetThread", post_id="2")) == "NOT_FOUND"
    await api.delete("dan", "3")
    assert await thread(api, "root") == [(1, "1")]


@pytest.mark.parametrize("cached", [6, 200])
async def test_any_tree_is_given_depth_first_at_any_page_size(site, cached):
    api, chance = await site.start(outbox_cap=cached), random.Random(cached)
    parents = [chance.choice([0, n, n, chance.randint(0, n)]) for n in range(80)]
    await grow(api, parents, lambda n: "muted" if n % 5 == 1 else "ann")
    await api.relate("Mute", "reader", "muted")
    hidden = set(range(1, 81, 5)) | set(deleted := range(2, 81, 5))
    for n in deleted:
        await api.delete("ann", str(n))

    for top, size in (0, 1), (0, 7), (0, 100), (3, 2), (4, 3), (40, 2):
        found = await thread(api, str(top), "reader", page_size=size)
        assert found == expected(parents, top, hidden), (top, size)


async def test_a_thread_with_more_forks_than_a_token_holds_is_given_whole(site):
    """A chain whose upper half has a second reply at every level, then a long bare stretch."""
    api = await site.start(outbox_cap=10)
    parents = [*range(500), *range(3), *range(440, 490)]
    await grow(api, parents)

    assert await thread(api, "0", page_size=30) == expected(parents, 0)

    last = await api.call("GetThread", post_id="500")
    assert [it.post.post_id for it in last.ancestors] == ["0", *map(str, range(401, 500))]
    assert last.more_ancestors
    assert not (await api.call("GetThread", post_id="100")).more_ancestors


@pytest.mark.parametrize("parent_of", [lambda n: 0, lambda n: n], ids=["wide", "chain"])
async def test_no_page_reads_more_rows_as_a_thread_grows(site, api, parent_of):
    await grow(api, list(map(parent_of, range(900))))
    await site.sql.execute("ANALYZE fanfold.posts")
    near_the_end = await site.position("880")
    is_wide = parent_of(1) == 0
    forks = ([near_the_end], [1]) if is_wide else ([], [])
    walk = "SELECT fanfold.walk_thread($1, $2, $3, $4, false, 21)"

    async with site.sql.transaction(), counting_rows_read(site.sql, ["posts"], counts := []):
        nodes = await site.sql.fetchval(walk, near_the_end, 1 if is_wide else 880, *forks)

    assert (nodes[7], len(nodes)) == (True, 8 + 20 * 16)
    assert counts[0] < 100


async def test_a_reply_shows_on_every_server_at_once_and_a_warm_thread_needs_no_postgres(site):
    one, other = await site.start(run_workers=False), await site.start(run_workers=False)
    await one.post("ann", "root")
    await one.reply("bob", "root", "1")
    assert await thread(other, "root") == [(1, "1")]

    await one.reply("cat", "1", "2")

    await one.repost("dan", "1", "repost")
    asked = {"post_id": "repost", "viewer_id": "bob", "include": EVERYTHING}
    page = await other.call("GetThread", **asked)
    assert (outline(page.ancestors), outline(page.items)) == ([(0, "root")], [(1, "2")])
    async with site.tables_locked("follows, posts, hides, reactions, user_counts"):
        assert await other.call("GetThread", timeout=5, **asked) == page


async def test_a_token_is_for_one_reader_and_post_and_tells_no_position(site, api):
    await grow(api, [0, 0, 1])
    token = (await api.call("GetThread", post_id="0", viewer_id="a", page_size=1)).next_page_token

    assert (await site.position("1")).to_bytes(8) not in urlsafe_b64decode(token + "==")
    for asked in {"post_id": "1", "viewer_id": "a"}, {"post_id": "0", "viewer_id": "b"}:
        assert await code_of(api.call("GetThread", page_token=token, **asked)) == "INVALID_ARGUMENT"


async def test_the_author_of_a_thread_hides_a_reply_and_shows_it_again(api):
    await api.post("ann", "root")
    await api.reply("bob", "root", "rude")
    await api.reply("cat", "rude", "under")

    def hide(user_id, post_id="rude", hidden=True, **fields):
        return api.call("HideReply", user_id=user_id, post_id=post_id, hidden=hidden, **fields)

    assert await code_of(hide("bob", "under")) == "PERMISSION_DENIED"
    assert await code_of(hide("ann", "root")) == "FAILED_PRECONDITION"
    assert await code_of(hide("ann", "unknown")) == "NOT_FOUND"
    await hide("ann", request_id="first")

    for viewer in "", "ann", "cat":
        assert await thread(api, "root", viewer) == [(1, None), (2, "under")]
        assert await api.replies("root", viewer_id=viewer) == []
    assert await thread(api, "root", "cat", show_hidden_replies=True) == [(1, None), (2, "under")]
    for viewer in "ann", "bob":
        page = await api.call(
            "GetThread", post_id="root", viewer_id=viewer, show_hidden_replies=True
        )
        assert (page.items[0].post.post_id, page.items[0].hidden_reply) == ("rude", viewer == "ann")
    assert await api.profile("bob") == ["rude"]

    await hide("ann", hidden=False)
    await hide("ann", request_id="first")
    assert await thread(api, "root") == [(1, "rude"), (2, "under")]

    await api.relate("Block", "bob", "ann")
    await hide("ann")
    assert await api.replies("root") == []
