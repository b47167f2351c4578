"""The affinity that replies, reposts and quotes earn."""

from collections.abc import Iterable

from fanfold_server.events.transaction import Transaction
from fanfold_server.graph import affinity
from fanfold_server.infra.positions import milliseconds_of
from fanfold_server.posts.model import Post


async def earn_affinity(transaction: Transaction, posts: Iterable[Post], amount: int) -> None:
    """For those whom the posts reply to, repost or quote: 1 as they come, and -1 as they go."""
    earnings = [
        affinity.Earning(post.author, author, amount, _write_microseconds(post))
        for post in posts
        for author in {link.author for link in post.links}
    ]
    await affinity.earn(transaction, earnings)


def _write_microseconds(post: Post) -> int:
    """Rounded up, so that a follow of the same millisecond comes first."""
    return (milliseconds_of(post.arrival or post.position) + 1) * 1000
