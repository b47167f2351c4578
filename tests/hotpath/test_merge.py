import itertools
import struct

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from fanfold_hotpath.merge import intersect, merge
from fanfold_server.infra.positions import TOP
from fanfold_server.timelines.segments import ENTRY, FLOOR, OWN_FLAG, floor_of, pack_segment
from tests.hotpath import reference

# Small ranges make equal positions likely. The others are where a double or an int32 would fail.
positions = st.one_of(
    st.integers(0, 30),
    st.integers(2**32 - 3, 2**32 + 3),
    st.integers(TOP - 10, TOP),
    st.integers(0, TOP),
)
authors = st.one_of(st.integers(1, 6), st.sampled_from([2**31, 2**32 - 1]))
FLAGS = [0, OWN_FLAG, 3 << 1, 2**32 - 1]
AUTHORS = [1, 2, 3, 2**31, 2**32 - 1]


def segment_of(*positions, floor=0):
    """A position has the same entry in every segment."""
    return pack_segment([(at, AUTHORS[at % 5], FLAGS[at % 4]) for at in positions], floor)


segments = st.builds(
    lambda unsorted, floor: segment_of(*sorted(unsorted, reverse=True), floor=floor),
    st.lists(positions),
    st.one_of(st.just(0), positions),
)


def packed(some):
    return struct.pack(f">{len(some)}I", *sorted(some))


def positions_in(segment):
    return [position for position, _, _ in ENTRY.iter_unpack(segment[FLOOR.size :])]


@settings(max_examples=200)
@given(st.lists(segments, max_size=8), positions, positions, st.integers(0, 40), st.sets(authors))
@example([], TOP, 0, 5, set())
@example([segment_of(), segment_of()], TOP, 0, 5, set())
@example([segment_of(3, 2, 1)] * 3, TOP, 0, 5, {2})
@example([segment_of(3, 3, 3, 0, 0)], TOP, 0, 5, set())
def test_a_merge_agrees_with_the_reference(segments, below, since, limit, except_by):
    arguments = segments, below, since, limit, except_by

    assert merge(*arguments) == reference.merge(*arguments)


def test_a_merge_agrees_with_the_reference_on_every_small_case():
    subsets = [some for size in range(4) for some in itertools.combinations([3, 2, 1], size)]
    every_segment = [segment_of(*subset, floor=floor) for subset in subsets for floor in range(4)]
    for pair in itertools.product(every_segment, repeat=2):
        for below, since, limit in itertools.product(range(5), range(3), range(4)):
            arguments = list(pair), below, since, limit
            assert merge(*arguments) == reference.merge(*arguments)


@given(st.lists(segments, max_size=5), st.integers(1, 5), st.sets(authors))
def test_merging_page_by_page_equals_merging_at_once(segments, limit, except_by):
    whole = merge(segments, TOP, 0, 10_000, except_by)
    paged, below = [], TOP
    while below > floor_of(whole):
        page = merge(segments, below, 0, limit, except_by)
        paged, below = paged + positions_in(page), floor_of(page)

    assert paged == positions_in(whole)


def test_a_merge_stops_at_the_highest_floor():
    merged = merge([segment_of(90, 70, 40, floor=40), segment_of(80, 70, 50, 20)], TOP, 0, 9)

    assert merged == segment_of(90, 80, 70, 50, 40, floor=40)


def test_segments_far_larger_than_any_cap_are_merged():
    huge = [segment_of(*range(100_000 - start, 0, -3)) for start in range(3)]

    assert merge(huge, TOP, 0, 10**9) == segment_of(*range(100_000, 0, -1))


def test_far_more_segments_than_a_page_reads_are_merged():
    many = [segment_of(position) for position in range(5_000)]

    assert merge(many, TOP, 0, 5_000) == segment_of(*reversed(range(5_000)))


@given(segments, segments, st.integers(1, 15))
def test_a_truncated_segment_is_refused(whole, other, cut):
    with pytest.raises(ValueError, match="truncated"):
        merge([other, whole[:-cut], other], TOP, 0, 5)


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        (([segment_of(1)], -1, 0, 5), OverflowError),
        (([None], TOP, 0, 5), TypeError),
        (([bytearray(8)], TOP, 0, 5), TypeError),
        ((None, TOP, 0, 5), TypeError),
    ],
)
def test_bad_arguments_are_refused(arguments, error):
    with pytest.raises(error):
        merge(*arguments)


@given(st.lists(st.binary(max_size=72), max_size=4))
@example([b"\0" * 8 + b"\x7f" * 16 + b"\xff" * 16])
@example([segment_of(1, 2, 3)])
def test_any_bytes_give_falling_positions_or_a_value_error(segments):
    try:
        found = positions_in(merge(segments, TOP, 0, 10))
    except ValueError:
        return
    assert found == sorted(set(found), reverse=True)


@given(st.sets(authors), st.sets(authors))
def test_lists_intersect_as_sets_do(one, other):
    assert intersect(packed(one), packed(other)) == bool(one & other)
    with pytest.raises(ValueError, match="truncated"):
        intersect(packed(one) + b"\0", packed(other))
