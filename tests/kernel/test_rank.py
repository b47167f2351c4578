import math
import struct
from collections import Counter
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fanfold_hotpath.rank import MAX_ENTRIES, Scorer
from fanfold_hotpath.spread import flooders_among, spread
from fanfold_server.cache.signals import Weights
from fanfold_server.config import Settings
from fanfold_server.model import ENTRY, SEQUENCE_BITS, TOP
from tests.kernel import reference

NOW_MS = 1_800_000_000_000
WEIGHTS = Weights.of(Settings())

# Small ranges make ties likely, and the other values are where a double or an int32 would fail.
positions = st.one_of(
    st.integers(NOW_MS - 5, NOW_MS).map(lambda ms: ms << SEQUENCE_BITS),
    st.integers(NOW_MS - 10**9 << SEQUENCE_BITS, NOW_MS << SEQUENCE_BITS),
    st.sampled_from([0, TOP - 1, TOP]),
)
authors = st.integers(1, 5) | st.sampled_from([2**31, 2**32 - 1])
entries = st.lists(st.tuples(positions, authors, st.integers(0, 3)), max_size=60)
affinities = st.dictionaries(authors, st.tuples(st.floats(width=32), st.booleans()))
counts = st.none() | st.tuples(*[st.integers(0, 9) | st.just(2**32 - 1)] * 6)
weights = st.builds(Weights, st.floats(1, 1e9), *[st.floats(0, 100)] * 8)


def packed(entries):
    return b"".join(ENTRY.pack(*entry) for entry in entries)


def packed_counts(counts):
    return struct.pack(">6I", *counts) if counts else b""


def scorer_of(affinities, seen, weights=WEIGHTS):
    rows = [struct.pack(">IfI", author, *affinities[author]) for author in sorted(affinities)]
    return Scorer(b"".join(rows), struct.pack(f">{len(seen)}Q", *sorted(seen)), NOW_MS, weights)


@given(positions, authors, positions, counts, affinities, st.sets(positions), weights)
def test_the_points_agree_with_the_reference(
    position, author, subject, counts, affinities, seen, weights
):
    scorer = scorer_of(affinities, seen, weights)

    points = scorer.points(position, author, subject, packed_counts(counts))

    age_ms = NOW_MS - (position >> SEQUENCE_BITS)
    expected = reference.points(age_ms, counts, affinities.get(author), subject in seen, weights)
    assert points == pytest.approx(expected)
    assert all(map(math.isfinite, points))


@given(entries, affinities, st.sets(positions))
def test_the_order_is_by_the_sum_of_the_points_and_then_by_age(entries, affinities, seen):
    scorer = scorer_of(affinities, seen)

    def merit(entry):
        position, author, _ = entry
        return sum(scorer.points(position, author, position, b"")), position

    assert scorer.order(packed(entries)) == packed(sorted(entries, key=merit, reverse=True))


@given(entries, st.integers(1, 12), st.integers(1, 4))
def test_spreading_and_finding_flooders_agree_with_the_reference(entries, page_size, limit):
    expected = reference.spread(entries, page_size, limit)

    assert spread(packed(entries), page_size, limit) == packed(expected)
    flooders = reference.flooders_among(entries, page_size, limit)
    assert flooders_among(packed(entries), page_size, limit) == flooders


def test_the_most_entries_are_ordered_and_spread():
    many = packed((position, position * 10 // MAX_ENTRIES, 0) for position in range(MAX_ENTRIES))

    result = list(ENTRY.iter_unpack(spread(scorer_of({}, []).order(many), 20, 3)))

    assert sorted(result) == list(ENTRY.iter_unpack(many))
    assert max(Counter(author for _, author, _ in result[:20]).values()) == 3


def test_authors_are_told_apart_however_many_there_are():
    rng = Random(0)
    authors = rng.sample(range(2**32), MAX_ENTRIES // 2)
    twice_each = [(0, author, copy) for author in authors for copy in (0, 1)]

    result = spread(packed(twice_each), MAX_ENTRIES, 1)

    assert result == packed(twice_each[::2] + twice_each[1::2])


@pytest.mark.parametrize(
    "call",
    [
        lambda: Scorer(bytes(11), b"", 0, WEIGHTS),
        lambda: Scorer(b"", bytes(7), 0, WEIGHTS),
        lambda: scorer_of({}, []).order(bytes(15)),
        lambda: scorer_of({}, []).order(bytes(16 * (MAX_ENTRIES + 1))),
        lambda: scorer_of({}, []).points(0, 1, 0, bytes(23)),
        lambda: flooders_among(bytes(17), 1, 1),
        lambda: flooders_among(bytes(16 * (MAX_ENTRIES + 1)), 1, 1),
        lambda: spread(bytes(17), 1, 1),
        lambda: spread(bytes(16 * (MAX_ENTRIES + 1)), 1, 1),
        lambda: spread(bytes(16), 0, 1),
        lambda: spread(bytes(16), 1, 0),
    ],
)
def test_a_damaged_or_oversized_input_is_refused(call):
    with pytest.raises(ValueError, match=r"truncated|above 0"):
        call()
