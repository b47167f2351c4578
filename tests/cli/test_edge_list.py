import csv
import gzip
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fanfold_server.cli.importing.kinds import BLOCKS, FOLLOWS, MUTES
from tests.cli.reading import Read, clean, refusal

EDGES = [("reader", "bakery"), ("bakery", "observatory")]


def edges_of(records):
    return [(it["user_id"], it["target_id"]) for it in records]


def edges(content, kind=FOLLOWS, **hints):
    return edges_of(clean(kind, content, **hints))


@pytest.mark.parametrize(
    "content",
    [
        "reader bakery\nbakery observatory",
        "  reader   bakery \n\tbakery\tobservatory # nearby\n",
        "reader\tbakery\r\nbakery\tobservatory\r\n",
        "reader\t\tbakery\nbakery\tobservatory\n",
        "reader,bakery\rbakery,observatory\r",
        "sep=;\nreader;bakery\nbakery;observatory\n",
        "reader, bakery\nbakery , observatory\n",
        "reader;bakery;;\n;;;\nbakery;observatory;;\n",
        '"reader","bakery"\n"",""\n"bakery", "observatory"\n',
        '"reader" "bakery"\n"bakery" observatory\n',
        "\ufeff# A comment, with a comma\n\nreader bakery\n  # another\nbakery observatory\n",
        "\ufeffFollower ID,Followee ID\nreader,bakery\nbakery,observatory\n",
        "TARGET;SOURCE\nbakery;reader\nobservatory;bakery\n",
        "user_id,follower_id\nbakery,reader\nobservatory,bakery\n",
        "source,user_id,target_id\napp,reader,bakery\nweb,bakery,observatory\n",
        "id,following_id,follower_id,note\n1,bakery,reader,hello there\n2,observatory,bakery\n",
        'from,to,note\nreader,bakery,"one\nx,y,z\nthree"\nbakery,observatory,\n',
        "follower_name,follower_id,followee_id\nR,reader,bakery\nB,bakery,observatory\n",
        "# ToNodeId\tFromNodeId\nbakery\treader\nobservatory\tbakery\n",
        "Follows export\n\nfrom,to\nreader,bakery\nbakery,observatory\n",
        "Exported in May, by hand\nfrom,to\nreader,bakery\nbakery,observatory\n",
        "Export from shop to feed\nfollower followee\nreader bakery\nbakery observatory\n",
        "% asym unweighted\n%2 3 3\nreader bakery\n% more\nbakery observatory\n",
        "```csv\nreader|bakery\nbakery|observatory\n```\n",
        ",follower,followee\n0,reader,bakery\n1,bakery,observatory\n",
        "from,to\nreader,bakery\n\ufefffrom,to\nfrom,to\nbakery,observatory\n",
    ],
)
def test_the_same_edges_are_read_however_they_are_written(content):
    assert edges(content) == EDGES
    assert edges(gzip.compress(content.encode())) == EDGES


@pytest.mark.parametrize("user_id", ["{a}:b", 'o"clock', "パン\u3000屋", "007", "a#b", "é" * 64])
@pytest.mark.parametrize("delimiter", " \t,;")
def test_ids_are_kept_exactly(user_id, delimiter):
    assert edges(f"{user_id}{delimiter}{user_id}") == [(user_id, user_id)]


def test_tabs_may_line_every_row_up():
    assert edges("a\t\tb\nc\t\td\ne\t\tf\n") == [("a", "b"), ("c", "d"), ("e", "f")]


def test_ids_may_hold_spaces_when_something_else_separates_them():
    assert edges("night owl,corner bakery\n") == [("night owl", "corner bakery")]
    assert edges("night owl\tbakery, the\n") == [("night owl", "bakery, the")]


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        (b"alone", "followee is missing"),
        (b",bakery", "follower is missing"),
        (b"#N/A,bakery", 'follower "#N/A" is a spreadsheet\'s error'),
        (b"a,b,c", "expected 2 fields, found 3"),
        (b'"open,b', "a quote is never closed"),
        (b'"a"b,c', "text follows a closing quote"),
        (b"a\0,b", "holds a NUL"),
        (b"a,caf\xe9", "followee is not UTF-8; save the file as UTF-8"),
        (b"a," + b"b" * 129, "is longer than 128 bytes"),
        (b"a," + "é".encode() * 65, "is longer than 128 bytes"),
    ],
)
def test_a_bad_row_is_named_by_its_line_and_costs_no_other(row, problem):
    content = b"# follows\nreader,bakery\n\n" + row + b"\nbakery,observatory\n"
    read = Read(FOLLOWS, content)
    ((line, message),) = read.problems
    assert (edges_of(read.records), read.failure, line) == (EDGES, "", 4)
    assert problem in message


def test_a_stray_quote_in_another_column_stops_the_file_at_its_line():
    content = 'from,to,note\na,b,"open\nreader,bakery,\nbakery,observatory,"fine"\n'
    assert "line 2 has a stray quote" in refusal(FOLLOWS, content)


@pytest.mark.parametrize(
    ("content", "option", "hints", "expected"),
    [
        ("star,admirer\n1,2\n", "--columns", {"header": True, "pair": (1, 0)}, [("2", "1")]),
        ("ann,bo\n1,2\n", "--no-header", {"header": False}, [("ann", "bo"), ("1", "2")]),
        ("id_1 id_2\na b\n", "--header", {"header": True}, [("a", "b")]),
        ("a b\nfrom to\n", "--no-header", {"header": False}, [("a", "b"), ("from", "to")]),
        ("a,b c\n", "--delimiter", {"delimiter": ","}, [("a", "b c")]),
        ("a:b\n", "--delimiter", {"delimiter": ":"}, [("a", "b")]),
        ("7,a,b\n", "--columns", {"pair": (2, 1)}, [("b", "a")]),
        ("ada@example.org\n", "--user", {"user": "me"}, [("me", "ada@example.org")]),
        ('{"a": 1, "c": 2}', "--rename", {"rename": ["c=user_id", "a=target_id"]}, [("2", "1")]),
    ],
)
def test_an_ambiguous_file_loads_nothing_until_an_option_decides(content, option, hints, expected):
    assert option in refusal(FOLLOWS, content)
    assert edges(content, **hints) == expected


@pytest.mark.parametrize(
    ("kind", "acts", "is_acted_on"),
    [
        (FOLLOWS, "follower_id", "person_id"),
        (FOLLOWS, "follower_id", "artist_id"),
        (FOLLOWS, "member_id", "followee_id"),
        (FOLLOWS, "followedBy", "username"),
        (FOLLOWS, "fan", "idol"),
        (FOLLOWS, "subscriber_id", "channel_id"),
        (FOLLOWS, "account_id", "target_account_id"),
        (FOLLOWS, "actor", "target"),
        (FOLLOWS, "user_id", "friend_id"),
        (FOLLOWS, "id_1", "id_2"),
        (BLOCKS, "blocked_by", "user_id"),
        (BLOCKS, "user_id", "blocked_user_id"),
        (MUTES, "muter_id", "person_id"),
    ],
)
def test_the_names_say_who_follows_whom_in_either_order(kind, acts, is_acted_on):
    for header in (None, True):
        assert edges(f"{acts},{is_acted_on}\n1,2\n", kind, header=header) == [("1", "2")]
        assert edges(f"{is_acted_on},{acts}\n2,1\n", kind, header=header) == [("1", "2")]


@pytest.mark.parametrize(
    "names", ["star,admirer", "user_id,person_id", "id,follower_id", "following_id,followed_id"]
)
def test_names_that_do_not_say_who_follows_whom_are_not_taken_by_their_order(names):
    assert "--columns N,M" in refusal(FOLLOWS, f"{names}\n1,2\n", header=True)


@pytest.mark.parametrize("names", ["id_1,id_2", "node1,node2", "numeric_id_1,numeric_id_2", "u,v"])
def test_numbered_names_over_numbers_are_a_header(names):
    assert edges(f"{names}\n1,2\n0,3\n") == [("1", "2"), ("0", "3")]


@pytest.mark.parametrize("names", ["person,star", "Who,Whom", "big name,their fan"])
def test_a_first_row_that_may_be_a_header_over_words_is_not_loaded(names):
    assert "may be a header" in refusal(FOLLOWS, f"{names}\nada,bob\n")


def test_numbered_ids_are_no_header():
    assert edges("user1 user2\nuser2 user3\n") == [("user1", "user2"), ("user2", "user3")]


@pytest.mark.parametrize("hints", [{}, {"header": True}])
@pytest.mark.parametrize(
    ("kind", "second"), [(FOLLOWS, "Show boosts"), (MUTES, "Hide notifications")]
)
def test_one_accounts_export_asks_whose_it_is(kind, second, hints):
    content = f"Account address,{second}\nada@example.org,true\n"
    assert f"whose {kind.name} they are with --user" in refusal(kind, content, **hints)
    assert edges(content, kind, user="me", **hints) == [("me", "ada@example.org")]
    assert "--user" in refusal(kind, content, pair=(0, 1), header=True)


def test_one_accounts_export_may_list_its_followers():
    assert edges("follower,since\nada,\n", user="me") == [("ada", "me")]
    assert "--user is for" in refusal(FOLLOWS, "follower,followee\na,b\n", user="me")


@pytest.mark.parametrize(
    ("form", "rows", "expected"),
    [
        ("pattern general", "2 1\n3 1", [("2", "1"), ("3", "1")]),
        ("real general", "2 1 1.5e+00", [("2", "1")]),
        ("pattern symmetric", "2 1", [("2", "1"), ("1", "2")]),
    ],
)
def test_a_matrix_market_file_gives_its_entries_and_not_its_size(form, rows, expected):
    assert edges(f"%%MatrixMarket matrix coordinate {form}\n% A graph\n3 3 2\n{rows}\n") == expected


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        ("array real general\n2 2\n1\n0", "`coordinate`"),
        ("coordinate pattern general\n2 3 1\n1 3", "square"),
        ("coordinate integer general\n2 2 1\n1 2 -1", 'weight "-1"'),
    ],
)
def test_a_matrix_that_is_no_follow_graph_is_refused(rest, cause):
    assert cause in refusal(FOLLOWS, f"%%MatrixMarket matrix {rest}\n")


def test_joined_files_whose_columns_differ_are_not_reversed():
    read = Read(FOLLOWS, "follower,followee\nreader,bakery\nfollowee,follower\nchoir,reader\n")
    assert edges_of(read.records) == EDGES[:1]
    assert "line 3 is a header" in read.failure


def test_a_two_word_title_above_numbers_is_not_an_edge():
    assert edges("Follow graph\nsource target\n1 2\n") == [("1", "2")]


def test_a_file_in_another_encoding_is_refused_whole():
    content = "reader bakery\nbakery observatory\n".encode("utf-16")
    assert refusal(FOLLOWS, content).startswith("line 1 is not UTF-8 text")


def test_half_a_row_of_a_truncated_gzip_is_not_an_edge():
    whole = gzip.compress(b"reader bakery\nbakery observatory\n", compresslevel=0)
    read = Read(FOLLOWS, whole[:-14])
    assert edges_of(read.records) == EDGES[:1]
    assert read.failure == "the gzip data is cut short after line 1"


@pytest.mark.parametrize(("start", "piece"), [(b"", b"x"), (b'from,to,note\na,b,"', b'\n","')])
def test_an_endless_row_is_refused_after_a_bounded_read(start, piece):
    class Endless(io.RawIOBase):
        given = 0

        def readable(self):
            return True

        def readinto(self, buffer):
            data = piece * 100 if self.given else start + piece
            self.given += len(data)
            assert self.given < 2**20
            buffer[: len(data)] = data
            return len(data)

    assert "is longer than" in refusal(FOLLOWS, Endless())


pieces = st.sampled_from(
    [*(bytes([byte]) for byte in b' \t,;"#\n\n\r\0\xffa1'), b"from", b"to", b"\xef\xbb\xbf"]
)
any_content = st.binary() | st.lists(pieces, max_size=60).map(b"".join)
any_hints = st.fixed_dictionaries(
    {},
    optional={
        "header": st.booleans(),
        "delimiter": st.sampled_from(" \t,;|\\]a"),
        "pair": st.just((2, 0)),
        "user": st.just("me"),
    },
)


@given(any_content | any_content.map(b"\x1f\x8b".__add__), any_hints)
def test_any_bytes_give_valid_edges_bad_rows_or_a_clean_failure(content, hints):
    for edge in edges_of(Read(FOLLOWS, content, **hints).records):
        assert all(1 <= len(user_id.encode()) <= 128 and "\0" not in user_id for user_id in edge)


any_id = st.text(
    st.characters(codec="utf-8", exclude_characters="\0\r\n") | st.sampled_from(' \t,;"#'),
    min_size=1,
    max_size=32,
)


@given(st.lists(st.tuples(any_id, any_id)), st.sampled_from(" \t,;"))
def test_whatever_a_csv_writer_quotes_is_read_back(written, delimiter):
    file = io.StringIO()
    writer = csv.writer(file, delimiter=delimiter, quoting=csv.QUOTE_ALL)
    writer.writerows([("follower", "followee"), *written])
    assert edges(file.getvalue(), keep_ids=True) == written
