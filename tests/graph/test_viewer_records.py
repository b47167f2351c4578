import struct

from hypothesis import given
from hypothesis import strategies as st

from fanfold_hotpath.viewer_record import ViewerRecord
from fanfold_server.graph.model import Following
from fanfold_server.graph.viewer_records import encode, pack_authors

authors = st.lists(st.integers(1, 2**31 - 1), min_size=1, unique=True).map(sorted)
numbers = st.integers(0, 2**31 - 1)
codes = st.none() | st.lists(st.integers(2, 2**32 - 1), unique=True).map(sorted)
error_rates = st.sampled_from([None, 1e-9, 0.01, 0.9])


@st.composite
def followings(draw):
    followed = draw(authors)
    celebrities = draw(st.lists(st.sampled_from(followed), unique=True))
    return Following(
        draw(numbers), followed, celebrities, *draw(st.tuples(numbers, authors, codes))
    )


def use_or_refuse(record):
    try:
        viewer = ViewerRecord("reader", record)
    except ValueError:
        return
    assert viewer.may_follow(7) in (True, False)


@given(followings(), error_rates)
def test_a_record_keeps_its_celebrities_and_never_denies_a_follow(following, error_rate):
    viewer = ViewerRecord("reader", encode(following, error_rate))

    assert list(viewer.celebrities) == following.celebrities
    assert viewer.pull_set_size == following.pull_set_size
    assert all(map(viewer.may_follow, following.authors))
    assert error_rate or not viewer.may_follow(2**31)
    assert viewer.number == following.reader
    assert viewer.muted_follows == pack_authors(following.muted_follows)
    assert viewer.hidden == (None if following.hidden is None else pack_authors(following.hidden))
    assert viewer.exact == (None if error_rate else pack_authors(following.authors))


@given(st.binary(max_size=80))
def test_any_bytes_are_a_record_or_a_value_error(record):
    use_or_refuse(record)


@given(followings(), error_rates, st.data())
def test_a_damaged_record_is_a_record_or_a_value_error(following, error_rate, data):
    record = encode(following, error_rate)
    at = data.draw(st.integers(0, len(record)))

    use_or_refuse(
        record[:at] + data.draw(st.binary(max_size=8)) + record[at + data.draw(st.integers(0, 8)) :]
    )


@given(st.tuples(*[st.sampled_from([0, 1, 8, 2**40, 2**64 - 1])] * 2), st.binary(max_size=9))
def test_no_filter_header_makes_the_parser_hang_or_crash(sizes, bits):
    use_or_refuse(b"\1\1" + bytes(20) + struct.pack("<dQQQQ", 0.5, *sizes, 1, 1) + bits)
