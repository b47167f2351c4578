"""Files of feeds, their members and items, muted keywords, and posts with audiences."""

import csv
import io
import json

import pytest

from fanfold.v1.feed_pb2 import FEED_VISIBILITY_PRIVATE
from fanfold_server.cli.importing.kinds import (
    FEED_ITEMS,
    FEEDS,
    FOLLOWS,
    MUTED_KEYWORDS,
    MUTES,
    POSTS,
)
from tests.cli.reading import TIME, Read, clean, refusal

LATER = "2099-01-01T00:00:00Z"
POST = {"post_id": "1", "author_id": "a", "create_time": TIME}
CLUB = {"feed_id": "club", "owner_id": "a", "kind": "FEED_KIND_GROUP"}
MEMBER = {"user_id": "a", "feed_id": "club"}
TOPIC = {"user_id": "a", "feed_id": "#rye"}
FOLLOWERS = {"audience": "AUDIENCE_FOLLOWERS"}


def post_with(column, cell):
    table = io.StringIO()
    csv.writer(table).writerows([[*POST, column], [*POST.values(), cell]])
    return table.getvalue()


@pytest.mark.parametrize(
    ("kind", "content", "hints", "records"),
    [
        (FEEDS, "Group ID,Created By\nclub,a", {}, [CLUB]),
        (FEEDS, "id,owner\nclub,a", {"feed_kind": "group"}, [CLUB]),
        (
            FEEDS,
            "id;user_id;Type;is_public;who_can_post\nclub;a;Group;yes;Everyone",
            {},
            [CLUB | {"visibility": "FEED_VISIBILITY_PUBLIC", "post_policy": "POST_POLICY_ANYONE"}],
        ),
        (FEEDS, f"group_id,owner,deleted_at\nclub,a,{TIME}", {}, [CLUB | {"deleted": True}]),
        (FOLLOWS, "group_id,member_id,role\nclub,a,admin", {}, [MEMBER]),
        (FOLLOWS, "user,group,status\na,club,invited", {}, [MEMBER | {"requested": True}]),
        (FOLLOWS, f"user,group,left_at\na,club,\nb,club,{TIME}", {}, [MEMBER]),
        (FOLLOWS, "user,group,is_member\na,club,t\nb,club,f", {}, [MEMBER]),
        (FOLLOWS, "Hashtag,Follower\n#rye,a\nrye,a", {}, [TOPIC, TOPIC]),
        (FOLLOWS, "tag\nrye", {"user": "a"}, [TOPIC]),
        (
            FOLLOWS,
            "user_id,target_id,feed_id,show_reblogs\na,,club,\na,b,,false",
            {},
            [MEMBER, {"user_id": "a", "target_id": "b", "hide_reposts": True}],
        ),
        (FOLLOWS, "user,friend,group\na,b,work", {}, [{"user_id": "a", "target_id": "b"}]),
        (
            MUTES,
            f"user,community,muted_until\na,club,{LATER}\na,club,infinity\nb,club,{TIME}",
            {},
            [MEMBER | {"expire_time": LATER}, MEMBER],
        ),
        (
            MUTED_KEYWORDS,
            f"Phrase,Expires At\n#rye,{LATER}\nNULL,",
            {"user": "a"},
            [
                {"user_id": "a", "keyword": "#rye", "expire_time": LATER},
                {"user_id": "a", "keyword": "NULL"},
            ],
        ),
        (FEED_ITEMS, "list_id,account_id\nl,b", {}, [{"feed_id": "l", "author_id": "b"}]),
        (
            FEED_ITEMS,
            f"collection,user_id,tweet_id,saved_at\nc,a,1,{TIME}",
            {},
            [{"feed_id": "c", "post_id": "1", "create_time": TIME}],
        ),
    ],
)
def test_the_usual_tables_are_read(kind, content, hints, records):
    assert clean(kind, content, **hints) == records


@pytest.mark.parametrize(
    ("column", "cell", "fields"),
    [
        *(
            ("visibility", it, FOLLOWERS)
            for it in ("followers", "Followers only", "FOLLOWERS_ONLY")
        ),
        ("is_followers_only", "t", FOLLOWERS),
        ("audience", "AUDIENCE_FEEDS", {"audience": "AUDIENCE_FEEDS"}),
        ("Group ID", "Book club", {"feed_ids": ["Book club"]}),
        ("groups", "NULL", {}),
        *(
            ("labels", it, {"labels": ["a b", "c"]})
            for it in ('["a b", "c"]', "['a b', 'c']", '{"a b",c}', "a b, c", "a b;c", "a b|c")
        ),
        *(
            ("hashtags", it, {"feed_ids": ["#Rye", "#jam"]})
            for it in ("#Rye #jam", "#Rye#jam", "Rye, jam", '[{"text": "Rye"}, {"name": "jam"}]')
        ),
        *(
            ("mentions", it, {"mentioned_user_ids": ["7", "auth0|8"]})
            for it in ("7, auth0|8", '[7, {"id": "auth0|8"}]', "{7,auth0|8}")
        ),
        *(("mentions", it, {}) for it in ("[]", "{}")),
    ],
)
def test_a_posts_audience_and_lists_are_read_as_they_are_usually_saved(column, cell, fields):
    assert clean(POSTS, post_with(column, cell)) == [POST | fields]


@pytest.mark.parametrize(
    ("kind", "content", "cause"),
    [
        (FEEDS, "id,owner\nclub,a", "--kind"),
        (FEEDS, "id,owner,kind\nclub,a,page", "group, list, collection"),
        (FEEDS, "group_id,owner,privacy\nclub,a,2", "--value"),
        (FEEDS, f"group_id,owner,deleted_at,status\nclub,a,{TIME},active", "disagrees"),
        (FOLLOWS, "user,group,role\na,club,banned", 'role "banned"'),
        (FOLLOWS, "user,group_id,list_id\na,club,l", "both group_id and list_id"),
        (FEED_ITEMS, "list_id,title\nl,Friends", "post_id or author_id"),
        (POSTS, post_with("mentions", "@ann @bo"), "one ID or several"),
        (POSTS, post_with("mentions", '[{"name": "Ann"}]'), "no id_str or id"),
        (POSTS, post_with("group_id", "1,234"), "formatted as a number"),
        (POSTS, post_with("groups", '["club"'), "is not a list"),
        (POSTS, post_with("visibility", "private"), "followers in place of skip"),
    ],
)
def test_what_could_be_read_in_two_ways_is_refused(kind, content, cause):
    assert cause in refusal(kind, content)


def test_an_option_gives_a_private_post_its_audience():
    content = post_with("visibility", "private")
    assert clean(POSTS, content, value=["visibility:private=followers"]) == [POST | FOLLOWERS]


def test_a_deleted_post_does_not_load_without_its_group():
    row = POST | {"deleted": True, "feed_ids": [1.5]}
    assert Read(POSTS, json.dumps(row)).records == []


def test_every_kind_loads_and_its_export_loads_again(fanfold, client, named):
    owner, member, club, saved, recipe = map(named, ("owner", "member", "club", "saved", "recipe"))
    files = {
        "feeds": f"id,owner,type\n{club},{owner},group\n{saved},{owner},collection\n",
        "follows": f"group_id,user_id\n{club},{member}\n{club},{owner}\n",
        "mutes": f"user_id,hashtag,expires_at\n{owner},{club},{LATER}\n",
        "muted-keywords": f"user_id,word,expire_time\n{owner},private,9999-12-31T00:00:00Z\n",
        "posts": "id,user,time,text,group_id,hashtags,mentions,labels\n"
        f"{recipe},{owner},{TIME},Rye,{club},{saved},{member},[]\n",
        "feed-items": f"collection_id,post_id\n{saved},{recipe}\n",
    }
    for kind, rows in files.items():
        fanfold("import", kind, "-", stdin=rows)
    client.edit_post(owner, recipe, labels=["private"])
    client.wait_for_fanout()
    assert [it.post.post_id for it in client.iter_home_feed(member)] == [recipe]

    lines = fanfold("export", "all", "--user", owner).stdout
    report = json.loads(fanfold("import", "all", "-", "--json", stdin=lines).stdout)

    kinds = " ".join(json.loads(line)["record"] for line in lines.splitlines())
    assert kinds == "user feed feed follow mute muted_keyword post feed_item"
    assert (report["duplicates"], report["ignored_columns"]) == (8, [])


def test_a_bad_row_for_followers_hides_its_post_only_if_that_is_stored_as_public(
    fanfold, named, client
):
    author, fan, narrow, wide = map(named, ("author", "fan", "narrow", "wide"))
    client.follow(fan, author)
    header = "id,user,text,time,visibility\n"
    rows = f"{narrow},{author},Rye,{TIME},followers\n{wide},{author},Rye,{TIME},"
    fanfold("import", "posts", "-", stdin=f"{header}{rows}public\n")

    bad = rows.replace(TIME, "soon")
    fanfold("import", "posts", "-", stdin=f"{header}{bad}followers\n", exits=1)

    assert not list(client.iter_profile_feed(author))
    assert [it.post.post_id for it in client.iter_profile_feed(author, viewer_id=fan)] == [narrow]


@pytest.mark.parametrize("cell", ["['1' '2']", "[1 2]", "['1'\n \"2\"]"])
def test_a_numpy_array_is_a_list(cell):
    assert clean(POSTS, post_with("mentions", cell)) == [POST | {"mentioned_user_ids": ["1", "2"]}]


def test_a_count_of_mentions_or_hashtags_is_not_taken_for_one():
    assert "may be a count" in refusal(POSTS, json.dumps(POST | {"hashtags": 0}))
    assert "may be a count" in refusal(POSTS, post_with("mentions", "2"))
    renamed = clean(POSTS, post_with("mentions", "2"), rename=["mentions=mentioned_user_ids"])
    assert renamed == [POST | {"mentioned_user_ids": ["2"]}]


@pytest.mark.parametrize(
    "fields",
    [{"feed_ids": [], "group_id": "club"}, {"group_uuid": "club"}, {"meta": {"group_id": "club"}}],
)
def test_a_post_does_not_load_without_its_group(fields):
    assert "may bear on who sees the post" in refusal(POSTS, json.dumps(POST | fields))


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        *((it, "t") for it in ("left", "has_left", "kicked", "is_invited")),
        *(("leave_date", TIME), ("invited_at", TIME), ("joined", "f"), ("role", "applicant")),
    ],
)
def test_someone_who_has_left_or_not_yet_joined_is_no_member(column, cell):
    read = Read(FOLLOWS, f"group_id,user_id,{column}\nclub,a,{cell}")

    assert MEMBER not in read.records
    assert read.records or read.report.left_out or column in f"{read.failure}{read.problems}"


def test_a_hashtag_beside_two_users_is_not_followed():
    follows = clean(FOLLOWS, "follower_id,user_id,hashtag\na,b,rye")

    assert follows == [{"user_id": "a", "target_id": "b"}]


@pytest.mark.parametrize("second", ["group", "community", "feed", "groups", "target_group"])
def test_a_second_column_of_groups_is_not_dropped(second):
    content = f"id,user,time,feed_ids,{second}\n1,a,{TIME},,club"

    assert f"--ignore {second}" in refusal(POSTS, content)
    assert clean(POSTS, content, ignore=[second]) == [POST]
    for value in "club", ["club"], {"id": "club"}:
        assert second in refusal(POSTS, json.dumps(POST | {"feed_ids": [], second: value}))
    assert clean(POSTS, json.dumps(POST | {"feed_ids": [], second: None})) == [POST]


@pytest.mark.parametrize("empty", ["", "NULL", "NaN", "[]", "{NULL}"])
def test_a_groups_name_is_spare_only_beside_its_id(empty):
    rows = f"1,a,{TIME},Club,club\n1,a,{TIME},{empty},{empty}\n1,a,{TIME},Club,{empty}"

    read = Read(POSTS, f"id,user,time,group,group_id\n{rows}")

    assert read.records == [POST | {"feed_ids": ["club"]}, POST]
    ((line, problem),) = read.problems
    assert line == 4
    assert 'group "Club" may name a private group that group_id lacks' in problem


@pytest.mark.parametrize(("column", "cell"), [("visibility", "followers"), ("followers_only", "t")])
def test_a_groups_post_for_followers_must_say_whose(column, cell):
    content = f"id,user,time,group_id,{column}\n1,a,{TIME},club,{cell}"
    option, in_club = f"{column}:{cell}=followers", POST | FOLLOWERS | {"feed_ids": ["club"]}

    assert f"--value {option}" in refusal(POSTS, content)
    assert clean(POSTS, content, value=[option]) == [in_club]
    assert clean(POSTS, content.replace("club", "#rye")) == [in_club | {"feed_ids": ["#rye"]}]
    # As an export has it.
    assert clean(POSTS, json.dumps(in_club)) == [in_club]


@pytest.mark.parametrize(
    "bad", ["{owner},true,soon", "{owner},maybe,", ",true,", "{owner},true,,extra"]
)
@pytest.mark.parametrize("layout", ["after", "before", "in an earlier batch"])
def test_a_bad_row_that_may_give_a_feed_as_private_makes_it_so(
    fanfold, client, named, monkeypatch, bad, layout
):
    owner, club = named("owner"), named("club")
    rows = [f"{club},{owner},false,{TIME}", f"{club},{bad.format(owner=owner)}"]
    if layout == "in an earlier batch":
        monkeypatch.setattr("fanfold_server.cli.importing.batches._BATCH_BYTES", 0)
    content = "\n".join(["group_id,owner,private,time", *rows[:: 1 if layout == "after" else -1]])

    report = json.loads(fanfold("import", "feeds", "-", "--json", stdin=content, exits=1).stdout)

    assert (report["bad_rows"], report["precautions"]) == (1, 1)
    assert client.get_feed_info(club).feed.visibility == FEED_VISIBILITY_PRIVATE


def test_a_bad_row_creates_no_feed_and_keeps_posts_out_of_one_that_is_public(fanfold, named):
    owner, club, recipe = map(named, ("owner", "club", "recipe"))
    feeds = f"group_id,owner,private\n{club},{owner},"
    posts = f"id,user,time,text,group_id\n{recipe},{owner},{TIME},Rye,{club}"
    fanfold("import", "feeds", "-", stdin=f"{feeds}maybe", exits=1)
    fanfold("import", "feeds", "-", stdin=f"{feeds}false")

    notes = fanfold("import", "feeds", "-", stdin=f"{feeds}maybe", exits=1).stderr

    assert "no post is imported into that feed" in notes
    fanfold("import", "posts", "-", stdin=posts, exits=1)
    fanfold("import", "feeds", "-", stdin=f"{feeds}false")
    fanfold("import", "posts", "-", stdin=posts)
