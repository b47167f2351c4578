"""Which acts notify whom, and what undoing them does."""

from tests.support.notifications import Consumer, inbox, lines, mark_read, page, pushes


async def test_each_type_notifies_once_and_newest_first(api):
    await api.post("ada", "p")
    await api.set_private("eve")
    await api.follow("ben", "ada")
    await api.follow("ada", "eve")
    await api.relate("ApproveFollowRequest", "eve", "ada")
    await api.react("ben", "p")
    await api.reply("cy", "p", "reply")
    await api.repost("cy", "p")
    await api.post("dee", "quote", repost_of_post_id="p")
    await api.post("dee", "hello", mentioned_user_ids=["ada", "dee"])
    await api.react("cy", "p")
    await api.set_private("ada")
    await api.follow("fay", "ada")

    assert await inbox(api, "ada") == [
        ("FOLLOW_REQUEST", "", "fay"),
        ("REACTION", "p", "cy", "ben"),
        ("MENTION", "hello", "dee"),
        ("QUOTE", "quote", "dee"),
        ("REPOST", "p", "cy"),
        ("REPLY", "reply", "cy"),
        ("FOLLOW_APPROVED", "", "eve"),
        ("FOLLOW", "", "ben"),
    ]
    groups = (await page(api, "ada")).groups
    assert groups[3].original.post_id == "p" and not groups[4].HasField("original")
    assert len({group.group_id for group in groups}) == len(groups)
    assert await inbox(api, "eve") == await inbox(api, "dee") == []


async def test_a_group_has_its_latest_actors_and_counts_them_all(api):
    await api.post("ada", "p")
    for number in range(13):
        await api.react(f"fan-{number}", "p")

    assert await inbox(api, "ada") == [("REACTION", "p", *(f"fan-{n}" for n in range(12, 7, -1)))]
    assert (await page(api, "ada")).groups[0].actor_count == 13


async def test_follows_are_grouped_by_day(site):
    api = await site.start(run_workers=False)
    await api.follow("ben", "ada")
    await api.follow("cy", "ada")
    await site.sql.execute("UPDATE fanfold.new_acts SET time_ms = 86400000::bigint * 20000 + id")
    await api.follow("dee", "ada")
    await site.run_jobs(api)

    assert lines(await page(api, "ada")) == [("FOLLOW", "", "dee"), ("FOLLOW", "", "cy", "ben")]


async def test_nobody_is_notified_of_their_own_act(api):
    await api.post("ada", "p", mentioned_user_ids=["ada"])
    await api.react("ada", "p")
    await api.reply("ada", "p")
    await api.repost("ada", "p")
    await api.create_feed("ada", "club", visibility="PRIVATE")
    await api.on_feed("Follow", "ada", "club")

    assert await inbox(api, "ada") == await pushes(api).news() == []


async def test_a_reply_that_also_mentions_gives_one_notification(api):
    await api.post("ada", "p")
    await api.post("ben", "r", reply_to_post_id="p", mentioned_user_ids=["ada", "cy"])

    assert await inbox(api, "ada") == [("REPLY", "r", "ben")]
    assert await inbox(api, "cy") == [("MENTION", "r", "ben")]
    assert len(await pushes(api).news()) == 2


async def test_a_mention_that_an_edit_adds_notifies_once_however_often_it_is_edited(api):
    async def edit(text, mentioned):
        fields = {"text": text, "mentioned_user_ids": mentioned}
        mask = {"paths": list(fields)}
        await api.call("EditPost", author_id="ben", post_id="p", update_mask=mask, **fields)

    await api.post("ben", "p", audience="AUDIENCE_FOLLOWERS")
    assert not await api.can_get("p", "ada")
    await edit("hello", ["ada"])
    assert await inbox(api, "ada") == [("MENTION", "p", "ben")]
    await edit("hello again", ["ada"])
    assert await inbox(api, "ada") == [("MENTION", "p", "ben")]
    await edit("never mind", [])
    assert await inbox(api, "ada") == []
    await edit("after all", ["ada"])

    assert await inbox(api, "ada") == [("MENTION", "p", "ben")]
    assert await pushes(api).news() == [("NOTIFICATION_CREATED", "ada", "ben", "p")]


async def test_an_undone_act_goes_and_doing_it_again_notifies_no_second_time(api):
    async def act():
        await api.follow("ben", "ada")
        await api.react("ben", "p")
        await api.repost("ben", "p")

    await api.post("ada", "p")
    await act()
    first = await inbox(api, "ada")
    await mark_read(api, "ada")
    await api.unfollow("ben", "ada")
    await api.call("Unreact", user_id="ben", post_id="p")
    await api.call("UndoRepost", user_id="ben", post_id="p")
    assert await inbox(api, "ada") == []

    await api.reply("cy", "p", "r")
    await act()

    assert await inbox(api, "ada") == [("REPLY", "r", "cy"), *first]
    assert (await page(api, "ada")).unread_count == 1
    assert len(await pushes(api).news()) == 4


async def test_an_act_that_is_undone_before_it_is_taken_still_notifies_when_it_is_done_again(site):
    api = await site.start(run_workers=False)
    await api.post("ada", "p")
    await api.react("ben", "p")
    await api.call("Unreact", user_id="ben", post_id="p")
    await site.run_jobs(api)
    assert await pushes(api).news() == []

    await api.react("ben", "p")
    await site.run_jobs(api)
    assert await pushes(api).news() == [("NOTIFICATION_CREATED", "ada", "ben", "p")]


async def test_a_feeds_owner_hears_of_requests_and_its_members_of_approvals(api):
    await api.create_feed("ada", "club", visibility="PRIVATE")
    await api.create_feed("ada", "open")
    await api.create_feed("ada", "crushes", kind="LIST", visibility="PRIVATE")
    await api.on_feed("AddToFeed", "ada", "crushes", author_id="cy")
    for user in "ben", "cy":
        await api.on_feed("Follow", user, "club")
        await api.on_feed("Follow", user, "open")
    assert await inbox(api, "ada") == [("FOLLOW_REQUEST", "club", "cy", "ben")]

    await api.on_feed("ApproveFollowRequest", "ada", "club", target_id="ben")
    assert await inbox(api, "ada") == [("FOLLOW_REQUEST", "club", "cy")]
    assert await inbox(api, "ben") == [("FOLLOW_APPROVED", "club", "ada")]
    assert await inbox(api, "cy") == []

    await api.on_feed("DeleteFeed", "ada", "club")
    assert await inbox(api, "ada") == await inbox(api, "ben") == []


async def test_an_import_notifies_nobody_but_takes_away_what_it_ends(api):
    made = {"create_time": {"seconds": 1_700_000_000}}
    await api.set_private("eve")
    await api.post("ada", "p")
    await api.follow("ben", "ada", "eve")
    await api.post("ben", "hello", mentioned_user_ids=["ada"])
    assert len(await inbox(api, "ada")) == 2 and await inbox(api, "eve")
    hello = (await api.call("GetPost", post_id="hello")).post
    consumer = Consumer(api)
    await consumer.news()

    batches = [
        {
            "follows": [
                {"user_id": "cy", "target_id": "ada"},
                {"user_id": "ben", "target_id": "eve"},
            ]
        },
        {
            "posts": [
                {"post_id": "r", "author_id": "cy", "text": "x", "reply_to_post_id": "p", **made}
            ]
        },
        {
            "posts": [
                {
                    "post_id": "hello",
                    "author_id": "ben",
                    "text": "x",
                    "create_time": hello.create_time,
                }
            ]
        },
        {"reactions": [{"user_id": "cy", "post_id": "p"}]},
    ]
    for records in batches * 2:
        assert not (await api.call("ImportRecords", records=records, overwrite=True)).refused

    assert await inbox(api, "ada") == [("FOLLOW", "", "ben")]
    assert await inbox(api, "eve") == await inbox(api, "ben") == []
    assert await consumer.news() == [("RECORDS_IMPORTED",)] * len(batches)


async def test_versioned_writes_notify_of_what_they_come_to(api):
    await api.react("ben", "p", source_version=5)
    await api.unfollow("ben", "ada", source_version=4)
    await api.follow("ben", "ada", source_version=3)
    await api.post("ada", "p", source_version=1)
    await api.post("cy", "r", reply_to_post_id="p", source_version=6)
    assert sorted(await inbox(api, "ada")) == [("REACTION", "p", "ben"), ("REPLY", "r", "cy")]

    await api.delete("cy", "r", source_version=7)
    assert await inbox(api, "ada") == [("REACTION", "p", "ben")]
    await api.post("cy", "r", reply_to_post_id="p", source_version=8)
    assert len(await inbox(api, "ada")) == len(await pushes(api).news()) == 2
