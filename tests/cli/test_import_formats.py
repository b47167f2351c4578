"""Files as people and programs save them."""

import gzip
import json
from datetime import UTC

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fanfold_server.cli.importing.kinds import (
    BLOCKS,
    FOLLOWS,
    KINDS,
    MUTES,
    POSTS,
    REACTIONS,
    USERS,
)
from fanfold_server.cli.importing.times import TimeReader
from tests.cli.reading import TIME, Read, clean, refusal

HEADER = "id,user_id,created_at,caption"
RYE = {"post_id": "1", "author_id": "bakery", "create_time": TIME, "text": "Rye"}
PAIR = {"user_id": "reader", "target_id": "bakery"}


def read(kind, content, **hints):
    done = Read(kind, content, **hints)
    assert not done.failure
    return done.records, done.report


@pytest.mark.parametrize(
    "content",
    [
        f"{HEADER}\n1,bakery,{TIME},Rye",
        gzip.compress(f"{HEADER}\n1,bakery,{TIME},Rye\n".encode(), mtime=0),
        f"\ufeffsep=;\r\nPosts by user;;;\r\n;;;\r\nID;User ID;Created At;Caption\r\n\r\n"
        f"1;bakery;{TIME};Rye\r\n;;;\r\n",
        f"text\tcreateTime\tauthorId\tpostId\rRye\t{TIME}\tbakery\t1\r",
        f'id, user_id, created_at, caption\n1, bakery, {TIME}, "Rye"\n',
        f"{HEADER},parent_id\n1,bakery,1709546400,Rye,NULL\n\ufeff{HEADER},parent_id\n",
        '{"id": 1, "user_id": "bakery", "created_at": 1709546400, "body": "Rye", "reply_to": null}',
        f'# Posts\n\n{{"id": 1.0, "author": "bakery", "time": "{TIME}", "text": "Rye"}}\n\n',
    ],
)
def test_posts_are_the_same_however_they_were_saved(content):
    assert clean(POSTS, content) == [RYE]


@pytest.mark.parametrize("top", ["", "Posts,,,,\nid,x,user,time,text\n", "id,b,c,time,e\n"])
def test_named_columns_need_no_header_and_pass_over_one(top):
    names = "id", "-", "author", "time", "text"
    assert clean(POSTS, f"{top}1,9,bakery,{TIME},Rye\n", names=names) == [RYE]


def test_text_keeps_its_blanks_quotes_and_lines_and_later_rows_their_numbers():
    content = (
        f'{HEADER}\n1,bakery,{TIME}," a ""b"",\r\n# c "\n2,bakery,soon,x\n3,bakery,{TIME},NULL'
    )
    records, report = read(POSTS, content)

    assert [record["text"] for record in records] == [' a "b",\r\n# c ', "NULL"]
    assert [(row.line, row.problem) for row in report.first_bad_rows] == [
        (4, 'created_at "soon" is not a date')
    ]


def test_a_photo_takes_its_type_from_a_column_or_else_from_its_url():
    row = f"1,bakery,{TIME},,https://cdn.example"
    content = f"{HEADER},photo_url,mime_type,width,alt\n"
    content += f"{row}/a.png?v=2,,800.0,A loaf\n{row}/b,image/avif,,\n{row}/c,,,\n"
    (first, second), report = read(POSTS, content)

    assert first["attachments"] == [
        {
            "url": "https://cdn.example/a.png?v=2",
            "content_type": "image/png",
            "width": 800,
            "alt_text": "A loaf",
        }
    ]
    assert second["attachments"][0]["content_type"] == "image/avif"
    assert "give an attachment_type" in report.first_bad_rows[0].problem


def test_attachments_may_be_a_list_of_urls():
    (post,) = clean(POSTS, json.dumps(RYE | {"attachments": ["https://cdn.example/a.jpg"]}))
    assert post["attachments"] == [
        {"url": "https://cdn.example/a.jpg", "content_type": "image/jpeg"}
    ]


@pytest.mark.parametrize("payload", ["e30=", r"\x7b7d", "{}"])
def test_a_payload_is_base64_or_hex_or_json(payload):
    (post,) = clean(POSTS, f"{HEADER},payload\n1,bakery,{TIME},Rye,{payload}")
    assert post["payload"] == "e30="


@pytest.mark.parametrize(
    "spoilt", ["1.23457E+17", "1,23457E+17", "1E+15", "101.0", "1,234,567", "#REF!", "NULL", "TRUE"]
)
def test_an_id_that_a_spreadsheet_spoilt_is_a_bad_row_unless_it_is_kept(spoilt):
    for kind, content, field in [
        (USERS, f"id;name\n{spoilt};Ada", "user_id"),
        (FOLLOWS, f"7;{spoilt}\n", "target_id"),
        (BLOCKS, f"blocker;blocked\n{spoilt};7", "user_id"),
        (POSTS, f"id;user;time\n7;{spoilt};{TIME}", "author_id"),
        (REACTIONS, f"user;post\n7;{spoilt}", "post_id"),
    ]:
        message = refusal(kind, content, delimiter=";")
        assert f'"{spoilt}"' in message and ("--keep-ids" in message) == (spoilt != "TRUE")
        assert clean(kind, content, delimiter=";", keep_ids=True)[0][field] == spoilt


def test_long_ids_that_all_end_in_zeros_stop_the_file():
    content = "id\n" + "".join(f"1234567890123{n}50000\n" for n in range(3))
    assert "15 digits" in refusal(USERS, content)
    assert len(clean(USERS, content, keep_ids=True)) == 3
    assert len(clean(USERS, content + "1234567890123456789\n")) == 4


def test_comments_do_not_take_their_posts_ids():
    row = f"1,9,bakery,Rye,{TIME},"
    rest = f"post_id,user_id,body,created_at,parent_id\n{row}\n{row}8"
    replies = [RYE | {"reply_to_post_id": "9"}, RYE | {"reply_to_post_id": "8"}]

    message = refusal(POSTS, f"id,{rest}")
    assert "both id and post_id" in message and "--rename post_id=comment_on" in message
    assert clean(POSTS, f"id,{rest}", rename=["post_id=comment_on"]) == replies
    assert clean(POSTS, f"comment_id,{rest}") == replies
    assert clean(POSTS, f"id,{rest}", ignore=["id"])[0]["post_id"] == "9"


@pytest.mark.parametrize(
    "date", [TIME, 1709546400000, {"$numberLong": "1709546400000"}], ids=["iso", "number", "long"]
)
def test_mongodbs_ids_and_dates_are_unwrapped(date):
    line = {
        "_id": {"$oid": "1"},
        "user": {"$oid": "bakery"},
        "time": {"$date": date},
        "body": "Rye",
    }
    assert clean(POSTS, json.dumps(line)) == [RYE]


@pytest.mark.parametrize("odd", [{"a": 1}, {"$oid": "a", "b": 1}, {"$oid": {}}, [1], True, 1.5])
def test_any_other_json_value_is_no_id(odd):
    assert refusal(USERS, json.dumps({"id": odd}), keep_ids=True).startswith('id "')


def test_a_nested_key_can_be_named_as_a_field():
    line = json.dumps({"id": 1, "author": {"id": "bakery"}, "time": TIME, "text": "Rye"})
    assert "--rename" in refusal(POSTS, line)
    assert clean(POSTS, line, rename=["author.id=author_id"]) == [RYE]


@pytest.mark.parametrize("link", ["reblog_of_id", "retweeted_status_id", "quoted_status_id"])
def test_other_apps_names_are_read(link):
    content = f"tweet_id,actor,created_at,full_text,{link}\n1,bakery,{TIME},Rye,7"
    assert clean(POSTS, content) == [RYE | {"repost_of_post_id": "7"}]
    assert clean(REACTIONS, "actor,tweet_id\na,1") == [{"user_id": "a", "post_id": "1"}]


@pytest.mark.parametrize("none", ["0", "-1", "00000000-0000-0000-0000-000000000000"])
def test_a_parent_of_zero_is_no_parent_unless_there_is_such_a_post(none):
    header, row = f"{HEADER},parent_id\n", f"1,bakery,{TIME},Rye,{none}\n"
    records, report = read(POSTS, header + row * 2)
    assert records == [RYE] * 2
    assert [(it.column, it.rows) for it in report.doubts] == [("parent_id", 2)]

    reply = RYE | {"reply_to_post_id": none}
    assert clean(POSTS, f"{header}{none},bakery,{TIME},First,\n{row}")[1] == reply
    assert clean(POSTS, json.dumps(reply)) == [reply]


@pytest.mark.parametrize("odd", ["null", r"\N", "#N/A", "1e+15", " padded "])
def test_a_json_string_means_what_it_says(odd):
    post = RYE | {"post_id": odd, "reply_to_post_id": odd}
    assert clean(None, json.dumps({"record": "post"} | post)) == [post]


def test_the_kinds_that_only_an_export_writes_are_read_as_they_are():
    records = {
        "feature": {"user_id": "101.0", "features": {"private": 1.0}},
        "seen_post": {"user_id": "a", "post_id": "0", "seen_time": TIME, "dwell": "2s"},
        "version": {"user_id": "a", "kind": "deleted", "steps": [{"version": "6"}]},
        "deferred_write": {"write": {"react": {"user_id": "a", "post_id": "1"}}},
    }
    lines = (json.dumps({"record": noun} | fields) for noun, fields in records.items())

    assert clean(None, "\n".join(lines)) == list(records.values())
    assert "colour" in refusal(None, '{"record": "version", "colour": 1}')


def test_a_bad_line_of_json_spoils_only_itself():
    lines = '{"id": "a"}', "{", "[]", '{"record": "post"}', '{"id": 1e18}', '{"id": "b"}'
    records, report = read(USERS, "\n".join(lines))

    assert records == [{"user_id": "a"}, {"user_id": "b"}]
    assert [row.line for row in report.first_bad_rows] == [2, 3, 4, 5]


@pytest.mark.parametrize(
    ("kind", "content", "hints", "cause"),
    [
        (POSTS, "id,user_id\n", {}, "needs create_time"),
        (POSTS, f"{HEADER},published_at\n", {}, "both created_at and published_at"),
        (POSTS, f'{HEADER}\n1,bakery,{TIME},"Rye\n', {}, "line 2 has a stray quote"),
        (POSTS, f"id\tuser\ttime\ttext\n1\ta\t{TIME}\tOne\\ntwo\n", {}, "Postgres's text format"),
        (USERS, "a,t\nb,f\n", {}, "no header was found"),
        (USERS, "a,t\nid,private\nz,f\n", {}, "line 1 may be a title or a user"),
        (USERS, "a,t\nb,f\n", {"names": ("id",)}, "the rows have another number"),
        (USERS, "id\na\n".encode("utf-16"), {}, "not UTF-8"),
        (USERS, '[{"id": "a"}]', {}, "not JSON Lines"),
        (USERS, '{"id": "a"}', {"names": ("id",)}, "--columns is for CSV"),
        (BLOCKS, "follower_id,followee_id\na,b\n", {}, "follower_id is a column of follows"),
        (None, "id\na\n", {}, "not JSON Lines"),
    ],
)
def test_a_file_that_could_be_misread_is_refused_with_the_cause(kind, content, hints, cause):
    assert cause in refusal(kind, content, **hints)


@pytest.mark.parametrize(
    ("affinity", "width"), [("1,250.5", "1,200"), ("1.250,5", "1.200"), ("1\u00a0250,5", "1 200")]
)
def test_numbers_may_have_their_thousands_marked(affinity, width):
    (follow,) = clean(FOLLOWS, f"user;target;affinity\na;b;{affinity}")
    (post,) = clean(
        POSTS, f"id;user;time;image_url;width\n1;a;{TIME};https://cdn.example/a.png;{width}"
    )
    assert (follow["affinity"], post["attachments"][0]["width"]) == (1250.5, 1200)


def test_a_follow_brings_its_date_and_its_closeness():
    content = f"followee;follower;since;affinity;close_friend\nbakery;reader;{TIME};1,5;YES\n"
    assert clean(FOLLOWS, content) == [
        PAIR | {"create_time": TIME, "affinity": 1.5, "close_friend": True}
    ]


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        ("created_at", "2024-03-04 10:00"),
        ("created_at", "yesterday"),
        ("created_at", "2999-01-01T00:00:00Z"),
        ("timestamp", "0"),
        ("affinity", "inf"),
        ("affinity", "1e9"),
        ("close_friend", "best"),
    ],
)
def test_follows_load_without_a_cell_that_cannot_be_read(column, cell):
    records, report = read(FOLLOWS, f"follower,followee,{column}\n" + f"reader,bakery,{cell}\n" * 2)

    assert (records, report.bad_rows) == ([PAIR, PAIR], 0)
    assert [(it.column, it.line, it.rows) for it in report.doubts] == [(column, 2, 2)]


def test_follows_load_without_columns_that_tie_or_that_numbers_leave_out():
    content = f"follower,followee,date,time\nreader,bakery,{TIME},{TIME}\n"
    for hints in ({}, {"pair": (0, 1)}):
        records, report = read(FOLLOWS, content, **hints)
        assert (records, report.ignored_columns) == ([PAIR], ["date", "time"])


def test_a_date_that_was_asked_for_must_be_readable():
    content, problem = "user,target,time\nreader,bakery,soon\n", [(2, 'time "soon" is not a date')]

    assert Read(FOLLOWS, content, times=TimeReader(UTC)).problems == problem
    assert Read(FOLLOWS, content, names=("user", "target", "time")).problems == problem
    assert Read(MUTES, content).problems == problem


pieces = st.sampled_from(
    [
        *(bytes([byte]) for byte in b' \t,,;"#\n\n\r\0\xff{}[:1'),
        *(b'{"id":', b"id,user_id,time,text\n", b"user,target,time\n", b"1709546400", b"id"),
        *(b"id,private,deleted_at\n", b'"status":', b"true"),
    ]
)


@given(st.sampled_from([*KINDS, None]), st.lists(pieces, max_size=30).map(b"".join))
def test_any_bytes_give_records_bad_rows_or_a_clean_failure(kind, content):
    done = Read(kind, content)
    assert len(done.records) + done.report.bad_rows <= len(content.splitlines())
