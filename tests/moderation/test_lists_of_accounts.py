"""Moderated accounts in lists of followers, follows, requests and authors."""

from tests.support.moderation import in_hours, let_hours_pass, moderate
from tests.support.site import code_of

USERS = ["banned", "quiet", "plain"]


async def edges(api, method, side, **fields):
    pages = await api.to_the_end(method, page_size=1, **fields)
    return [getattr(edge, side) for page in pages for edge in page.follows]


async def test_lists_leave_out_the_accounts_that_their_viewer_is_not_given(site):
    api = await site.start(run_workers=False)
    await api.create_feed("ada", "list", kind="LIST")
    await api.create_feed("ada", "club", visibility="PRIVATE")
    await api.set_private("eve")
    for user in reversed(USERS):
        await api.follow(user, "ada", "eve")
        await api.follow("ada", user)
        await api.join("#topic", user)
        await api.on_feed("Follow", user, "club")
        await api.on_feed("AddToFeed", "ada", "list", author_id=user)
    await moderate(api, "HIDDEN", user_id="banned", expire_time=in_hours(1))
    await moderate(api, "AUTHOR_ONLY", user_id="quiet")

    async def require_shown(viewer, expected):
        asking = {"viewer_id": viewer}
        assert await edges(api, "ListFollowers", "user_id", user_id="ada", **asking) == expected
        assert await edges(api, "ListFollowers", "user_id", feed_id="#topic", **asking) == expected
        assert await edges(api, "ListFollows", "target_id", user_id="ada", **asking) == expected
        assert (await api.call("ListFeedAuthors", feed_id="list", **asking)).author_ids == expected
        if viewer:
            results = (await api.call("BatchGetUsers", user_ids=USERS, **asking)).results
            assert [it.user.user_id for it in results if it.HasField("user")] == expected

    async def require_asking(expected):
        assert await edges(api, "ListFollowRequests", "user_id", user_id="eve") == expected
        of_club = {"user_id": "ada", "feed_id": "club"}
        assert await edges(api, "ListFollowRequests", "user_id", **of_club) == expected

    await require_shown("", USERS)
    for viewer in "ada", "stranger", "banned":
        await require_shown(viewer, ["plain"])
    await require_shown("quiet", ["quiet", "plain"])
    await require_asking(["plain"])

    await moderate(api, "VISIBLE", user_id="quiet")
    await let_hours_pass(site, 2)
    await require_asking(USERS)
    assert await edges(api, "ListFollowers", "user_id", user_id="ada", viewer_id="eve") == USERS


async def test_a_moderated_accounts_own_lists_are_hidden_even_from_its_followers(api):
    await api.follow("ben", "ada")
    for state in "AUTHOR_ONLY", "HIDDEN", "VISIBLE":
        await moderate(api, state, user_id="ada")
        for method in "ListFollowers", "ListFollows", "ListFeeds", "ListFollowedFeeds":
            for viewer in "", "ada", "ben", "stranger":
                call = api.call(method, user_id="ada", viewer_id=viewer)
                if viewer in ("", "ada") or state == "VISIBLE":
                    await call
                else:
                    assert await code_of(call) == "PERMISSION_DENIED"
