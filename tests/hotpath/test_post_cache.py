from random import Random

import pytest

from fanfold_hotpath.post_cache import PostCache
from fanfold_hotpath.posts import TOMBSTONE, decode
from fanfold_server.posts.encoding import encode
from fanfold_server.posts.model import Content, Post


def post_of(text="", revision=0):
    return decode(1, encode(Post(1, "post", 7, "author", Content(text), False, revision=revision)))


# Three of these fit in a megabyte.
LARGE = post_of("x" * 300_000)


def new_cache():
    return PostCache(size_bytes=1 << 20, lifetime_seconds=5, hot_rate=100)


def held(cache):
    return [position for position in range(9) if cache.get(position, now=0)]


def test_a_full_cache_drops_the_posts_that_were_fetched_longest_ago():
    cache = new_cache()
    for position in (0, 1, 2, 0, 0, 0, 3):
        cache.put(position, LARGE, asked_at=0)

    assert held(cache) == [0, 2, 3]


def test_a_replaced_post_gives_its_room_back():
    cache = new_cache()
    for position in range(6):
        cache.put(position, LARGE, asked_at=0)
        cache.put(position, TOMBSTONE, asked_at=0)

    assert held(cache) == list(range(6))


def test_a_dropped_post_gives_its_room_back():
    cache = new_cache()
    cache.put_all(dict.fromkeys([0, 1, 2], LARGE), asked_at=0)
    cache.clear()
    cache.put_all(dict.fromkeys([3, 4, 5], LARGE), asked_at=0)
    cache.drop(4)
    cache.put(6, LARGE, asked_at=0)

    assert held(cache) == [3, 5, 6]


def test_a_post_expires_a_lifetime_after_it_was_asked_for():
    cache = new_cache()
    cache.put(1, LARGE, asked_at=10)

    assert [cache.get(1, now) for now in (14.9, 15)] == [LARGE, None]
    assert (cache.hits, cache.misses) == (1, 1)


def test_a_slow_fetch_undoes_neither_an_edit_nor_a_delete():
    cache, old, edited = new_cache(), post_of(revision=1), post_of(revision=2)
    cache.put_all({1: edited, 2: TOMBSTONE}, asked_at=1)

    assert cache.put_all({1: old, 2: old}, asked_at=0) == {1: edited, 2: TOMBSTONE}


def test_a_deleted_post_can_come_back_once_its_tombstone_has_expired():
    cache = new_cache()
    cache.put(1, TOMBSTONE, asked_at=0)

    assert [cache.put(1, LARGE, asked_at) for asked_at in (4, 6)] == [TOMBSTONE, LARGE]


def test_a_post_is_hot_while_it_is_read_often():
    cache = new_cache()
    cache.put_all({1: LARGE, 2: LARGE}, asked_at=0)
    for position in [1] * 500 + [2] * 400:
        cache.get(position, now=1)

    assert cache.hot_among([1, 2, 3], now=5) == {1}
    assert cache.hot_among([1, 2, 3], now=10) == set()


@pytest.mark.parametrize("size_bytes", [0, 3_000, 100_000, 1 << 30])
def test_among_many_posts_each_is_the_last_one_put_or_has_been_evicted(size_bytes):
    cache, chance, latest = PostCache(size_bytes, 5, 100), Random(0), {}
    positions = [chance.getrandbits(42) << 20 | chance.randrange(2) for _ in range(1_000)]

    for revision, position in enumerate(chance.choices(positions, k=10_000)):
        if chance.random() < 0.1:
            cache.drop(position)
            latest[position] = None
        else:
            latest[position] = cache.put(position, post_of(revision=revision), asked_at=0)
            assert latest[position].revision == revision
        assert cache.get(position, now=0) is (latest[position] if size_bytes else None)

    found = {position: cache.get(position, now=0) for position in latest}
    assert all(post in (None, latest[position]) for position, post in found.items())
    assert sum(len(post.value) for post in found.values() if post) <= size_bytes
    assert (found == latest) == (size_bytes == 1 << 30)
