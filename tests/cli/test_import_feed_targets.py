"""Telling follows and mutes of feeds from those of users, and the words that only members use."""

import json

import pytest

from fanfold_server.cli.importing.kinds import BLOCKS, FOLLOWS, MUTES, POSTS, USERS
from tests.cli.reading import TIME, Read, clean, refusal

PAIR = {"user_id": "a", "target_id": "b"}
MEMBER = {"user_id": "a", "feed_id": "club"}


def as_csv(row):
    return f"{','.join(row)}\n{','.join(row.values())}\n"


@pytest.fixture(params=[as_csv, json.dumps])
def saved(request):
    return lambda header, row: request.param(
        dict(zip(header.split(","), row.split(","), strict=True))
    )


@pytest.mark.parametrize(
    ("kind", "header", "row"),
    [
        (FOLLOWS, "follower_id,artist_id,tag", "a,b,rock"),
        (FOLLOWS, "subscriber_id,publisher_id,topic", "a,b,news"),
        (FOLLOWS, "follower_id,blog_id,list", "a,b,work"),
        (FOLLOWS, "follower_id,blog_id,list_id", "a,b,7"),
        (FOLLOWS, "follower,user,source,group", "a,b,web,work"),
        (MUTES, "muter_id,victim_id,tag", "a,b,loud"),
    ],
)
def test_a_group_or_a_tag_beside_two_users_is_not_the_target(saved, kind, header, row):
    assert clean(kind, saved(header, row)) == [PAIR]


def test_numbered_users_beside_a_group_are_users():
    follows = clean(FOLLOWS, "id_1,id_2,source,group\n1,2,web,work\n")

    assert follows == [{"user_id": "1", "target_id": "2"}]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("follower_id,community_id", "a,club"),
        ("follower_id,community_id,tag", "a,club,rye"),
        ("follower_id,group_id,role_id", "a,club,2"),
        ("membership_id,user_id,group_id,added_by_id,is_paid", "1,a,club,b,t"),
    ],
)
def test_one_user_beside_a_feed_follows_it(saved, header, row):
    assert clean(FOLLOWS, saved(header, row)) == [MEMBER]


@pytest.mark.parametrize("other", ["contact_id", "contact", "user_id_2", "user2", "other_user_id"])
@pytest.mark.parametrize("feed", ["group", "group_id"])
def test_an_option_decides_between_a_feed_and_what_may_be_a_second_user(saved, other, feed):
    content = saved(f"user_id,{other},{feed}", "a,b,club")

    assert f"either {other} or {feed}" in refusal(FOLLOWS, content)
    assert clean(FOLLOWS, content, ignore=[other]) == [MEMBER]
    assert clean(FOLLOWS, content, rename=[f"{other}=target_id"], ignore=[feed]) == [PAIR]


def test_one_accounts_export_names_users_beside_their_lists(saved):
    assert clean(FOLLOWS, saved("account,source,list", "b,web,work"), user="a") == [PAIR]


def test_a_member_of_no_group_is_a_bad_row(saved):
    assert refusal(FOLLOWS, saved("user,group", "a,")) == "group is missing"


def test_a_name_in_one_accounts_export_may_be_a_user():
    assert "either name or tag" in refusal(FOLLOWS, '{"name": "b", "tag": "rock"}', user="a")
    assert clean(FOLLOWS, "name,list_id\nFriends,club", user="a") == [MEMBER]


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        *(("is_member", "false"), ("joined", ""), ("joined", "March 2020"), ("left_at", TIME)),
        *(("leaning", "left"), ("invited", "false"), ("origin", "invited")),
        ("joined_at", "2020-01-01T00:00:00Z"),
    ],
)
@pytest.mark.parametrize("feed_id", ["", ",feed_id"])
def test_membership_rules_do_not_apply_to_a_follow_of_a_user(saved, column, cell, feed_id):
    content = saved(
        f"follower,followee,created_at,{column}{feed_id}", f"a,b,{TIME},{cell}{feed_id[:1]}"
    )

    assert clean(FOLLOWS, content) == [PAIR | {"create_time": TIME}]


def test_each_row_of_a_file_with_users_and_feeds_is_read_by_its_own_target():
    read = Read(
        FOLLOWS,
        "follower,following,feed_id,invited,left_at\n"
        f"a,b,7,t,{TIME}\na,,club,,\nc,NULL,club,,{TIME}\nd,,club,t,\ne,,club,\nf,,,,\n",
    )

    assert (read.records, read.report.left_out) == ([PAIR, MEMBER], 1)
    assert [line for line, _ in read.problems] == [5, 6, 7]
    assert [it.column for it in read.report.doubts] == ["feed_id"]


@pytest.mark.parametrize("word", ["member", "Joined", "left", "kicked"])
@pytest.mark.parametrize(
    ("kind", "header", "row"),
    [
        *((POSTS, f"id,user,time,{it}", f"1,a,{TIME}") for it in ("visibility", "scope", "status")),
        (USERS, "id,privacy", "a"),
        (BLOCKS, "blocker,blocked,status", "a,b"),
        (FOLLOWS, "follower,followee,status", "a,b"),
        (MUTES, "user,group,status", "a,club"),
    ],
)
def test_a_members_words_are_not_understood_elsewhere(saved, kind, header, row, word):
    assert "is not understood" in refusal(kind, saved(header, f"{row},{word}"))


def test_a_members_words_are_understood_in_a_follow_of_a_feed():
    rows = f"a,club,member,{TIME}\nb,club,left,\nc,club,kicked,"

    assert clean(FOLLOWS, f"user,group,status,joined_at\n{rows}") == [
        MEMBER | {"create_time": TIME}
    ]
