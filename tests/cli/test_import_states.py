"""Columns and cells that bear on who sees a row, or on whether it counts."""

import csv
import io
import json
import re
import shlex

import pytest

from fanfold_server.cli.importing.kinds import (
    BLOCKS,
    FOLLOWS,
    MODERATIONS,
    MUTES,
    POSTS,
    REACTIONS,
    REPLY_HIDES,
    USERS,
)
from tests.cli.reading import TIME, Read, clean, refusal

PAIR = {"user_id": "a", "target_id": "b"}
BASES = {
    USERS: {"user_id": "a"},
    FOLLOWS: PAIR,
    BLOCKS: PAIR,
    MUTES: PAIR,
    MODERATIONS: {"user_id": "a", "state": "MODERATION_STATE_HIDDEN"},
    POSTS: {"post_id": "1", "author_id": "a", "create_time": TIME},
    REACTIONS: {"user_id": "a", "post_id": "1"},
}
LATER = "2099-01-01T00:00:00Z"
PRIVATE, PUBLIC = {"private": True}, {"private": False}
DELETED, REQUESTED = {"deleted": True}, {"requested": True}
HELD = [{"user_id": "a", "private": True, "in_doubt": True}]


def files(kind, fields):
    """One row, as CSV and as JSON Lines."""
    fields, table = BASES[kind] | fields, io.StringIO()
    cells = [it if isinstance(it, str | None) else json.dumps(it) for it in fields.values()]
    csv.writer(table).writerows([fields, cells])
    return table.getvalue(), json.dumps(fields)


@pytest.mark.parametrize(
    ("kind", "fields", "stored"),
    [
        *((USERS, {it: True}, PRIVATE) for it in ("Is Private?", "locked", "private_account")),
        (USERS, {"isPublic": "no"}, PRIVATE),
        (USERS, {"is_private": "1.0"}, PRIVATE),
        (USERS, {"is_private": "Private"}, PRIVATE),
        (USERS, {"private": "FALSCH"}, PUBLIC),
        (USERS, {"private": None, "status": "Active"}, {}),
        (USERS, {"private": False, "profile_visibility": "Followers only"}, PRIVATE),
        (USERS, {"settings": {"theme": "dark", "privacy": {"isPrivate": True}}}, PRIVATE),
        (USERS, {"settings.private": True}, PRIVATE),
        (USERS, {"status": "deleted"}, DELETED),
        (USERS, {"deleted_on": "03/25/2024", "deleted_by": "7"}, DELETED),
        (USERS, {"deletedAt": {"$date": 1709546400000}, "is_active": False}, DELETED),
        (USERS, {"name": "Private", "email_confirmed": False, "statuses_count": 3}, {}),
        (FOLLOWS, {"status": "pending"}, REQUESTED),
        (FOLLOWS, {"state": "REQUESTED"}, REQUESTED),
        (FOLLOWS, {"approved": False}, REQUESTED),
        (FOLLOWS, {"accepted_at": None, "requested_at": TIME}, REQUESTED),
        (FOLLOWS, {"accepted_at": TIME, "type": "follow", "muted": False, "weight": 2}, {}),
        (BLOCKS, {"status": "blocked", "expires_at": LATER}, {}),
        (POSTS, {"visibility": "Public", "status": "published", "expires_at": None}, {}),
        (POSTS, {"privacy": {"value": "EVERYONE"}, "author_is_private": False}, {}),
        (POSTS, {"status": "published", "deleted_at": TIME}, DELETED),
        *((POSTS, {it: LATER}, {"expire_time": LATER}) for it in ("Expires At", "expired_at")),
        (POSTS, {"expiry": TIME}, {"expire_time": TIME}),
        (POSTS, {"expires": "infinity"}, {}),
        (USERS, {"payload": {"name": "A"}}, {"payload": "eyJuYW1lIjogIkEifQ=="}),
        (USERS, {"payload": "spam"}, {"payload": "spam"}),
        (
            MODERATIONS,
            {"banned_until": LATER, "reason": "Spam"},
            {"expire_time": LATER, "reason": "Spam"},
        ),
        (MODERATIONS, {"source_version": 2**63 - 1}, {"source_version": str(2**63 - 1)}),
    ],
)
def test_a_state_is_understood_in_its_many_spellings(kind, fields, stored):
    for content in files(kind, fields):
        assert clean(kind, content) == [BASES[kind] | stored]


@pytest.mark.parametrize(
    "never",
    [
        *("9999-12-31", "9999-12-31 23:59:59+00", "12/31/9999", LATER, "infinity", "253402300799"),
        *("0001-01-01T00:00:00Z", "0000-00-00 00:00:00", "1970-01-01 00:00:01", "0", "NaT", None),
        {"$date": 253402300799000},
    ],
)
@pytest.mark.parametrize("kind", [USERS, POSTS], ids=["users", "posts"])
def test_a_date_in_the_future_or_a_stand_in_is_no_deletion(kind, never):
    for content in files(kind, {"deleted_at": never}):
        assert clean(kind, content) == [BASES[kind]]


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        (FOLLOWS, {"status": "rejected"}),
        (FOLLOWS, {"deleted_at": TIME}),
        (FOLLOWS, {"following": False}),
        (BLOCKS, {"is_active": 0}),
        (MUTES, {"expires_at": TIME}),
        (POSTS, {"is_draft": True}),
        (POSTS, {"post_status": "auto-draft"}),
        (POSTS, {"published_at": None}),
        (POSTS, {"scheduled_at": LATER}),
        (REACTIONS, {"deleted": True}),
        (REACTIONS, {"liked": False}),
    ],
)
def test_a_row_that_does_not_count_is_left_out_and_counted(kind, fields):
    for content in files(kind, fields):
        read = Read(kind, content)
        assert (read.records, read.problems, read.report.left_out) == ([], [], 1)
        assert [it.column for it in read.report.left_out_for] == list(fields)


@pytest.mark.parametrize(
    "fields",
    [
        *({"visibility": it} for it in ("private", "direct", "unlisted", "friends")),
        {"audience": ["friends"]},
        {"is_public": False},
        {"private": True, "deleted": True},
        {"meta": {"visibility": "private"}},
        {"hidden_at": TIME},
        {"ends_at": LATER},
    ],
)
def test_a_post_that_is_not_public_is_refused_and_no_advice_publishes_it(fields):
    for content in files(POSTS, fields):
        message = refusal(POSTS, content)
        assert next(iter(fields)) in message
        _, advice, *_ = shlex.split(message[message.index("--") :])
        assert Read(POSTS, content, value=[advice]).report.left_out == 1


@pytest.mark.parametrize(
    ("kind", "fields", "named"),
    [
        (FOLLOWS, {"pending": "maybe"}, 'pending "maybe"'),
        (FOLLOWS, {"status": 2}, 'status "2"'),
        (FOLLOWS, {"approved": None}, 'approved ""'),
        (FOLLOWS, {"approved_by": None}, "approved_by"),
        (FOLLOWS, {"type": "block"}, 'type "block"'),
        (FOLLOWS, {"stage": "Pending"}, 'stage "Pending"'),
        (BLOCKS, {"active": "?"}, 'active "?"'),
        (POSTS, {"visibility": None}, 'visibility ""'),
        (POSTS, {"visibility": "!public"}, 'visibility "!public"'),
        (POSTS, {"shared_with": "team"}, "shared_with"),
        (POSTS, {"status_id": 3}, "status_id"),
        (POSTS, {"owner": {"protected": True}}, 'owner.protected "true"'),
        (POSTS, {"media": [{"id": 1}, {"deleted": True}]}, "media.deleted"),
        (POSTS, {"extra": "{'private': True}"}, "extra"),
        (POSTS, {"labels": ["art", "private"]}, 'labels "private"'),
        (POSTS, {"type": "direct"}, 'type "direct"'),
        *((POSTS, {it: 86400}, it) for it in ("ttl_seconds", "expires_in", "lifetime")),
        (POSTS, {"is_story": True}, "is_story"),
        (POSTS, {"end_time": LATER}, "end_time"),
        (USERS, {"is_priv": True}, "is_priv"),
        (USERS, {"role": "Shadow banned"}, "role"),
        (USERS, {"suspended_until": LATER}, "suspended_until"),
        (REACTIONS, {"vote": -1}, 'vote "-1"'),
        (USERS, {"deletion_date": TIME}, "deletion_date"),
    ],
)
def test_a_state_that_is_not_understood_stops_its_row_until_an_option_decides(kind, fields, named):
    for content in files(kind, fields):
        message = refusal(kind, content)
        assert named in message and "--value" in message
        (column,) = re.findall(r"--ignore (\S+)", message)
        assert clean(kind, content, ignore=[column]) == [BASES[kind]]


def test_an_option_says_what_a_cell_means():
    content = "user,target,level,is_approved_yet\na,b,1,y\na,b,2,y\na,b,3,y\na,b,1,n\n"
    value = "Level:1=live", "level:2=pending", "level:*=skip"
    value += "is_approved_yet:Y=live", "is_approved_yet:n=pending"
    assert clean(FOLLOWS, content, value=value) == [PAIR, PAIR | REQUESTED, PAIR | REQUESTED]
    assert clean(USERS, "id,geheim\na,t\n", rename=["geheim=private"]) == [BASES[USERS] | PRIVATE]


def test_a_table_of_requests_is_not_taken_for_approved_follows():
    content = "requester_id,target_id\na,b\n"
    assert "--rename requester_id=follower" in refusal(FOLLOWS, content)
    assert clean(FOLLOWS, content, rename=["requester_id=follower"]) == [PAIR]


def test_numbered_columns_do_not_pass_over_a_state():
    assert clean(FOLLOWS, "x,z,status\nb,a,pending\n", pair=(1, 0), header=True) == [
        PAIR | REQUESTED
    ]
    assert Read(FOLLOWS, "a,b\na,c\na,d,pending\n", pair=(0, 1)).report.bad_rows == 1
    assert 'column 3 "pending"' in refusal(FOLLOWS, "a,b,pending\n", pair=(0, 1))
    assert clean(FOLLOWS, "a,b,pending\n", names=("user", "target", "status")) == [PAIR | REQUESTED]


@pytest.mark.parametrize(
    "content",
    [
        "id,is_private\na,maybe\n",
        "id,is_private\na,None\n",
        "id,is_private\na\n",
        'id,is_private\na,"true\nb,false\n',
        "id,name,is_private\na,Smith, J,true\n",
        "id,name,private,deleted\na,Smith,,true,\nb,J,,\nc,K,,\n",
        "id,deleted_at\na,last week\n",
        "id,deleted_at\na,999999999\n",
        "id,is_deleted,deleted_at\na,false,2024-03-04\n",
        "id,status,deleted_at\na,active,2024-03-04\n",
        "id,is_active,deleted_at\na,true,2024-03-04\n",
        "id,status\na,suspended\n",
        "id,is_shadowbanned\na,true\n",
        "id,private,payload\na,true,?\n",
        '{"id": "a", "payload": {"private": true}}',
        'id,is_private\n="a",true\n',
        '{"id": "a", "private": tru}',
        "{'id': 'a', 'private': True}",
        '{"id": "a", "private": true, "private": false}',
        '{"id": "a", "profile": {"deleted": true}}',
        '{"id": "a", "hide_posts": true}',
    ],
)
def test_a_bad_row_that_may_say_private_or_deleted_makes_its_user_private(content):
    read = Read(USERS, content)
    assert (read.precautions, len(read.problems)) == (HELD, 1)
    assert not any(it["user_id"] == "a" for it in read.records)


def test_a_user_is_found_under_a_spoilt_or_a_shifted_id_and_only_if_they_may_be_private():
    def held(content):
        return [it["user_id"] for it in Read(USERS, content).precautions]

    assert held("id,private\n101.0,true\n102.0,false\n103.0,\n") == ["101"]
    assert "7" in held("name,id,private\nSmith, J,7,true\n")


def test_a_block_with_a_bad_date_is_reported_and_still_blocks():
    read = Read(BLOCKS, "blocker,blocked,time\na,b,soon\n")
    assert (read.precautions, read.problems) == ([PAIR], [(2, 'time "soon" is not a date')])


def test_a_deleted_post_is_deleted_though_its_content_is_bad():
    for content in files(POSTS, {"payload": "?", "deleted_at": TIME}):
        assert Read(POSTS, content).records == [BASES[POSTS] | DELETED]


@pytest.mark.parametrize(
    ("kind", "content", "cause"),
    [
        (USERS, f"id,deleted_at,restored_at\na,{TIME},{TIME}", "restored_at"),
        (USERS, "id,is_open\na,false", "is_open"),
        (POSTS, f"id,user,time,is_close_friends\n1,a,{TIME},true", "is_close_friends"),
        (POSTS, f"id,user,time,for_subscribers\n1,a,{TIME},true", "for_subscribers"),
        (POSTS, f"id,user,time,chat_id\n1,a,{TIME},7", "chat_id"),
        (POSTS, f"id,user,time,commentable_id\n1,a,{TIME},7", "commentable_id=comment_on"),
        (FOLLOWS, "follower_id,topic_id\n1,2", "do not say who follows whom"),
        (REACTIONS, "user_id,post_id,score\n1,2,-1", "score"),
        (REACTIONS, "user_id,post_id,comment_id\n1,2,3", "comment_id=post_id"),
    ],
)
def test_a_column_that_may_narrow_or_undo_a_row_is_not_passed_over(kind, content, cause):
    assert cause in refusal(kind, content)


def test_a_post_whose_expiry_is_unclear_does_not_load_and_one_that_has_expired_is_deleted():
    for cell in ("tomorrow", "86400", "true", "1980-01-01T00:00:00Z", "2099-01-01 00:00"):
        assert f'expires_at "{cell}"' in refusal(POSTS, files(POSTS, {"expires_at": cell})[0])
    content, _ = files(POSTS, {"valid_until": TIME})
    assert "--rename valid_until=expire_time" in refusal(POSTS, content)
    renamed = clean(POSTS, content, rename=["valid_until=expire_time"])
    assert renamed == [BASES[POSTS] | {"expire_time": TIME}]

    content, _ = files(POSTS, {"payload": "?", "expires_at": TIME})
    named = {"post_id": "1", "author_id": "a", "in_doubt": True}
    assert Read(POSTS, content).precautions == [named | DELETED]


def test_a_bad_row_that_clearly_hides_something_still_hides_it():
    rows = "a,suspended,soon\nb,Shadow banned,\nc,active,\nd,visible,soon\n"
    read = Read(MODERATIONS, f"user_id,status,until\n{rows}")
    assert read.records == [{"user_id": "b", "state": "MODERATION_STATE_AUTHOR_ONLY"}]
    assert (read.precautions, len(read.problems)) == ([BASES[MODERATIONS]], 3)

    rows = "p,1,true,\np,2,,\np,3,false,\np,4,true,soon\n"
    read = Read(REPLY_HIDES, f"post_id,comment_id,hidden,updated_at\n{rows}")
    assert read.records == [{"post_id": "1", "hidden": True}, {"post_id": "3", "hidden": False}]
    assert (read.precautions, len(read.problems)) == ([{"post_id": "4"}], 2)
    assert "fanfold import moderations" in refusal(USERS, "id,banned\na,true\n")


def test_a_like_that_is_false_is_left_out():
    read = Read(REACTIONS, "user_id,post_id,is_like\n1,2,false\n1,3,true")
    assert (read.records, read.report.left_out) == ([{"user_id": "1", "post_id": "3"}], 1)
