"""From a file's bytes to its records, with no server."""

import gzip
import io
import json
from contextlib import suppress
from datetime import UTC

import pytest
from google.protobuf.json_format import MessageToDict
from hypothesis import given
from hypothesis import strategies as st

from fanfold_server.cli.importing.batches import batches_of
from fanfold_server.cli.importing.edge_layout import Hints
from fanfold_server.cli.importing.formats import read_rows
from fanfold_server.cli.importing.kinds import BLOCKS, FOLLOWS, KINDS, MUTES, POSTS, USERS
from fanfold_server.cli.importing.lines import UnreadableFile, read_lines
from fanfold_server.cli.importing.report import Report
from fanfold_server.cli.importing.times import TimeReader
from fanfold_server.cli.importing.values import Filler

TIME = "2024-03-04T10:00:00Z"
HEADER = "id,user_id,created_at,caption"
RYE = {"post_id": "1", "author_id": "bakery", "create_time": TIME, "text": "Rye"}
PAIR = {"user_id": "reader", "target_id": "bakery"}


def read(kind, content, zone=None, **hints):
    data = content.encode() if isinstance(content, str) else content
    report, lines = Report(), read_lines(io.BufferedReader(io.BytesIO(data)))
    rows = read_rows(lines, kind, Hints(**hints), report)
    batches = batches_of(rows, Filler(TimeReader(zone)), report)
    messages = [message for batch in batches for message in batch.messages]
    return [MessageToDict(it, preserving_proto_field_name=True) for it in messages], report


def clean(kind, content, **hints):
    records, report = read(kind, content, **hints)
    assert not report.first_bad_rows and not report.doubts
    return records


def problems(kind, content, **hints):
    return [(row.line, row.problem) for row in read(kind, content, **hints)[1].first_bad_rows]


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


def test_only_a_date_in_deleted_at_deletes_a_user():
    cells = "2024-03-04 10:00", "03/25/2024", "NULL", "0", "None", "0001-01-01T00:00:00Z"
    records, report = read(USERS, "id,deleted_at\n" + "".join(f"a,{cell}\n" for cell in cells))

    assert [record.get("deleted", False) for record in records] == [True, True, False, False]
    assert [row.line for row in report.first_bad_rows] == [6, 7]


def test_a_row_that_may_have_lost_its_privacy_is_bad():
    assert problems(USERS, "id,private\na\nb,maybe\n1.2E+15,t\n") == [
        (2, "expected 2 fields, found 1"),
        (3, 'private "maybe" is not true or false'),
        (4, 'id "1.2E+15" has been rounded, as a spreadsheet does to a long number'),
    ]


@pytest.mark.parametrize("odd", ["null", r"\N", "#N/A", "1e+15", " padded "])
def test_a_json_string_means_what_it_says(odd):
    post = RYE | {"post_id": odd, "reply_to_post_id": odd}
    assert clean(None, json.dumps({"record": "post"} | post)) == [post]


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
        (USERS, "a,t\nb,f\n", {"names": ("id",)}, "no row at the top has as many"),
        (USERS, "id\na\n".encode("utf-16"), {}, "not UTF-8"),
        (USERS, '[{"id": "a"}]', {}, "not JSON Lines"),
        (USERS, '{"id": "a"}', {"names": ("id",)}, "--columns is for CSV"),
        (BLOCKS, "follower_id,followee_id\na,b\n", {}, "follower_id is a column of follows"),
        (None, "id\na\n", {}, "not JSON Lines"),
    ],
)
def test_a_file_that_could_be_misread_is_refused_with_the_cause(kind, content, hints, cause):
    with pytest.raises(UnreadableFile, match=cause):
        read(kind, content, **hints)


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
        ("affinity", "NaN"),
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
    for hints in ({}, {"columns": (0, 1)}):
        records, report = read(FOLLOWS, content, **hints)
        assert (records, report.ignored_columns) == ([PAIR], ["date", "time"])


def test_a_date_that_was_asked_for_must_be_readable():
    content, problem = "user,target,time\nreader,bakery,soon\n", [(2, 'time "soon" is not a date')]

    assert problems(FOLLOWS, content, zone=UTC) == problem
    assert problems(FOLLOWS, content, columns=(0, 1), names=("user", "target", "time")) == problem
    assert problems(MUTES, content) == problem


pieces = st.sampled_from(
    [
        *(bytes([byte]) for byte in b' \t,,;"#\n\n\r\0\xff{}[:1'),
        *(b'{"id":', b"id,user_id,time,text\n", b"user,target,time\n", b"1709546400", b"id"),
    ]
)


@given(st.sampled_from([*KINDS, None]), st.lists(pieces, max_size=30).map(b"".join))
def test_any_bytes_give_records_bad_rows_or_a_clean_failure(kind, content):
    with suppress(UnreadableFile):
        records, report = read(kind, content)
        assert len(records) + report.bad_rows <= len(content.splitlines())
