import math
import struct
from collections import Counter
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fanfold_hotpath.rank import MAX_ENTRIES, Scorer
from fanfold_hotpath.spread import flooders_among, spread
from fanfold_server.feeds.ranking.signals import Weights
from fanfold_server.infra.positions import SEQUENCE_BITS, TOP
from fanfold_server.infra.settings import Settings
from tests.hotpath import reference

NOW_MS = 1_800_000_000_000
WEIGHTS = Weights.of(Settings())

# Small ranges make ties likely, and the other values are where a double or an int32 would fail.
positions = st.one_of(
    st.integers(NOW_MS - 5, NOW_MS).map(lambda ms: ms << SEQUENCE_BITS),
    st.integers(NOW_MS - 10**9 << SEQUENCE_BITS, NOW_MS << SEQUENCE_BITS),
    st.sampled_from([0, TOP - 1, TOP]),
)
authors = st.integers(1, 5) | st.sampled_from([2**31, 2**32 - 1])
pairs = st.lists(st.tuples(authors, authors) | authors.map(lambda it: (it, it)), max_size=60)
affinities = st.dictionaries(authors, st.tuples(st.floats(width=32), st.booleans()))
counts = st.none() | st.tuples(*[st.integers(0, 9) | st.just(2**32 - 1)] * 6)
weights = st.builds(Weights, st.floats(1, 1e9), *[st.floats(0, 100)] * 8)


def packed(pairs):
    return b"".join(struct.pack(">II", *authors) for authors in pairs)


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


@given(pairs, st.integers(1, 12), st.integers(1, 4))
def test_spreading_and_finding_flooders_agree_with_the_reference(pairs, page_size, limit):
    assert spread(packed(pairs), page_size, limit) == reference.spread(pairs, page_size, limit)
    flooders = reference.flooders_among(pairs, page_size, limit)
    assert sorted(flooders_among(packed(pairs), page_size, limit)) == sorted(flooders)


def test_the_most_items_are_spread():
    authors = [at * 10 // MAX_ENTRIES for at in range(MAX_ENTRIES)]

    order = spread(packed(zip(authors, authors, strict=True)), 20, 3)

    assert sorted(order) == list(range(MAX_ENTRIES))
    assert max(Counter(authors[at] for at in order[:20]).values()) == 3


def test_authors_are_told_apart_however_many_there_are():
    authors = Random(0).sample(range(2**32), MAX_ENTRIES)
    twice_each = [pair for pair in zip(authors[::2], authors[1::2], strict=True) for _ in (0, 1)]

    order = spread(packed(twice_each), MAX_ENTRIES, 1)

    assert order == [*range(0, MAX_ENTRIES, 2), *range(1, MAX_ENTRIES, 2)]


@pytest.mark.parametrize(
    "call",
    [
        lambda: Scorer(bytes(11), b"", 0, WEIGHTS),
        lambda: Scorer(b"", bytes(7), 0, WEIGHTS),
        lambda: scorer_of({}, []).best_first([None] * (MAX_ENTRIES + 1)),
        lambda: scorer_of({}, []).points(0, 1, 0, bytes(23)),
        lambda: flooders_among(bytes(17), 1, 1),
        lambda: flooders_among(bytes(8 * (MAX_ENTRIES + 1)), 1, 1),
        lambda: spread(bytes(17), 1, 1),
        lambda: spread(bytes(8 * (MAX_ENTRIES + 1)), 1, 1),
        lambda: spread(bytes(16), 0, 1),
        lambda: spread(bytes(16), 1, 0),
    ],
)
def test_a_damaged_or_oversized_input_is_refused(call):
    with pytest.raises(ValueError, match=r"truncated|above 0|more than"):
        call()
