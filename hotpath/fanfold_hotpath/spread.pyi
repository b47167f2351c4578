"""`pairs` has two big-endian 4-byte authors for each item: its own, and that of the post which it
shows. They differ only on a repost, which counts against the limits of both.
"""

def spread(pairs: bytes, page_size: int, author_limit: int) -> list[int]:
    """Moves items later, so that no `page_size` in a row have over the limit from one author.

    Each place goes to the first item that fits. If none does, it goes to the first item whose
    authors are least over the limit. Returns the items' indexes, in their new order.
    """

def flooders_among(pairs: bytes, page_size: int, author_limit: int) -> tuple[int, ...]:
    """If the items cannot fill a page within the limit, the authors who have reached it."""
