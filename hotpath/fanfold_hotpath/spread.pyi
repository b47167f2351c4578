def spread(entries: bytes, page_size: int, author_limit: int) -> bytes:
    """Puts entries off, so that no `page_size` in a row have more than the limit from one author.

    Each place goes to the first entry that fits or, when none does, to the first of those whose
    authors are least over the limit.
    """

def flooders_among(entries: bytes, page_size: int, author_limit: int) -> tuple[int, ...]:
    """If the entries cannot fill a page within the limit, the authors who have reached it."""
