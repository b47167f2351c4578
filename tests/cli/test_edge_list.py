import csv
import gzip
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fanfold_server.cli.importing.edge_layout import Hints
from fanfold_server.cli.importing.edge_list import EdgeList
from fanfold_server.cli.importing.lines import read_lines
from fanfold_server.cli.importing.rows import BadRow

EDGES = [("reader", "bakery"), ("bakery", "observatory")]


def read(content, **hints):
    """The rows, and why reading stopped early, if it did."""
    data = content.encode() if isinstance(content, str) else content
    edges = EdgeList(read_lines(io.BufferedReader(io.BytesIO(data))), Hints(**hints))
    return list(edges), str(edges.failure or "")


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
        "from,to\nreader,bakery\n\ufefffrom,to\nfrom,to\nbakery,observatory\n",
    ],
)
def test_the_same_edges_are_read_however_they_are_written(content):
    assert read(content) == (EDGES, "")
    assert read(gzip.compress(content.encode())) == (EDGES, "")


@pytest.mark.parametrize("user_id", ["{a}:b", 'o"clock', "パン\u3000屋", "007", "a#b", "é" * 64])
@pytest.mark.parametrize("delimiter", " \t,;")
def test_ids_are_kept_exactly(user_id, delimiter):
    assert read(f"{user_id}{delimiter}{user_id}") == ([(user_id, user_id)], "")


def test_ids_may_hold_spaces_when_something_else_separates_them():
    assert read("night owl,corner bakery\n") == ([("night owl", "corner bakery")], "")
    assert read("night owl\tbakery, the\n") == ([("night owl", "bakery, the")], "")


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        (b"alone", "the followee is missing"),
        (b",bakery", "the follower is missing"),
        (b"#N/A,bakery", "the follower is the spreadsheet error #N/A"),
        (b"a,b,c", "expected 2 fields, found 3"),
        (b'"open,b', "a quote is never closed"),
        (b'"a"b,c', "text follows a closing quote"),
        (b"a\0,b", "the follower holds a NUL"),
        (b"a,caf\xe9", "the followee is not UTF-8; save the file as UTF-8"),
        (b"a," + b"b" * 129, "the followee is longer than 128 bytes"),
        (b"a," + "é".encode() * 65, "the followee is longer than 128 bytes"),
    ],
)
def test_a_bad_row_is_named_by_its_line_and_costs_no_other(row, problem):
    content = b"# follows\nreader,bakery\n\n" + row + b"\nbakery,observatory\n"
    assert read(content) == ([EDGES[0], BadRow(4, problem), EDGES[1]], "")


def test_a_stray_quote_in_another_column_does_not_swallow_later_rows():
    rows, _ = read('from,to,note\na,b,"open\nreader,bakery,\nbakery,observatory,"fine"\n')
    assert rows == [BadRow(2, "a quote is never closed"), *EDGES]


@pytest.mark.parametrize(
    ("content", "option", "hints", "edges"),
    [
        ("fan,idol\n1,2\n", "--header", {"header": True}, [("1", "2")]),
        ("fan,idol\n1,2\n", "--no-header", {"header": False}, [("fan", "idol"), ("1", "2")]),
        ("fan_id idol_id\na b\n", "--header", {"header": True}, [("a", "b")]),
        ("a b\nfrom to\n", "--no-header", {"header": False}, [("a", "b"), ("from", "to")]),
        ("a,b c\n", "--delimiter", {"delimiter": ","}, [("a", "b c")]),
        ("a|b\n", "--delimiter", {"delimiter": "|"}, [("a", "b")]),
        ("7,a,b\n", "--columns", {"columns": (2, 1)}, [("b", "a")]),
    ],
)
def test_an_ambiguous_file_loads_nothing_until_an_option_decides(content, option, hints, edges):
    rows, failure = read(content)
    assert not rows
    assert option in failure
    assert read(content, **hints) == (edges, "")


def test_a_two_word_title_above_numbers_is_not_an_edge():
    assert read("Follow graph\nsource target\n1 2\n") == ([("1", "2")], "")


def test_a_file_in_another_encoding_is_refused_whole():
    rows, failure = read("reader bakery\nbakery observatory\n".encode("utf-16"))
    assert (rows, failure) == ([], "line 1 is not UTF-8 text; save the file as UTF-8")


def test_half_a_row_of_a_truncated_gzip_is_not_an_edge():
    whole = gzip.compress(b"reader bakery\nbakery observatory\n", compresslevel=0)
    assert read(whole[:-14]) == (EDGES[:1], "the gzip data is cut short after line 1")


def test_an_endless_line_is_refused_after_a_bounded_read():
    class Endless(io.RawIOBase):
        given = 0

        def readable(self):
            return True

        def readinto(self, buffer):
            self.given += len(buffer)
            assert self.given < 2**20
            buffer[:] = b"x" * len(buffer)
            return len(buffer)

    edges = EdgeList(read_lines(io.BufferedReader(Endless())), Hints())
    assert not list(edges)
    assert "line 1 is longer than" in str(edges.failure)


pieces = st.sampled_from(
    [*(bytes([byte]) for byte in b' \t,;"#\n\n\r\0\xffa1'), b"from", b"to", b"\xef\xbb\xbf"]
)
any_content = st.binary() | st.lists(pieces, max_size=60).map(b"".join)
any_hints = st.fixed_dictionaries(
    {},
    optional={
        "header": st.booleans(),
        "delimiter": st.sampled_from(" \t,;|\\]a"),
        "columns": st.just((2, 0)),
    },
)


@given(any_content | any_content.map(b"\x1f\x8b".__add__), any_hints)
def test_any_bytes_give_valid_edges_bad_rows_or_a_clean_failure(content, hints):
    rows, _ = read(content, **hints)
    for edge in (row for row in rows if not isinstance(row, BadRow)):
        assert all(1 <= len(user_id.encode()) <= 128 and "\0" not in user_id for user_id in edge)


any_id = st.text(
    st.characters(codec="utf-8", exclude_characters="\0\r\n") | st.sampled_from(' \t,;"#'),
    min_size=1,
    max_size=32,
)


@given(st.lists(st.tuples(any_id, any_id)), st.sampled_from(" \t,;"))
def test_whatever_a_csv_writer_quotes_is_read_back(edges, delimiter):
    file = io.StringIO()
    writer = csv.writer(file, delimiter=delimiter, quoting=csv.QUOTE_ALL)
    writer.writerows([("follower", "followee"), *edges])
    assert read(file.getvalue()) == (edges, "")
