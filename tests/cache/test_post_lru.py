from fanfold_server.cache.cards import TOMBSTONE, Card
from fanfold_server.cache.post_lru import PostLru

from fanfold_server.config import Settings

# Three of these fit in a megabyte.
LARGE = Card(bytes(300_000))


def held(lru):
    return [position for position, card in enumerate(lru.get(range(9), now=0)) if card]


def test_a_full_cache_drops_the_posts_that_were_fetched_longest_ago():
    lru = PostLru(Settings(post_lru_mb=1))
    for position in (0, 1, 2, 0, 0, 0, 3):
        lru.put(position, LARGE, asked_at=0)

    assert held(lru) == [0, 2, 3]


def test_a_replaced_post_gives_its_room_back():
    lru = PostLru(Settings(post_lru_mb=1))
    for position in range(6):
        lru.put(position, LARGE, asked_at=0)
        lru.put(position, TOMBSTONE, asked_at=0)

    assert held(lru) == list(range(6))
