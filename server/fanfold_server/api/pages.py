"""Fills a page from rows of Postgres, of which some turn out to be hidden."""

from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from fanfold_server.infra.reply_room import ReplyRoom

# A page that is still short after this many queries is returned as it is.
_MAX_ROUNDS = 5
_LEAST_ROWS_IN_LATER_ROUNDS = 100

Cursor = TypeVar("Cursor")
Item = TypeVar("Item")


async def fill_page(
    read: Callable[[Cursor, int], Awaitable[Sequence[tuple[Cursor, Item | None]]]],
    after: Cursor,
    size: int,
    bytes_of: Callable[[Item], int],
) -> tuple[list[Item], Cursor | None]:
    """Returns the page, and the cursor after it unless it is the last.

    `read` takes a cursor and a limit. It gives each row's cursor with its item, or None if hidden.
    """
    page, room, limit = list[Item](), ReplyRoom(), size + 1
    for _ in range(_MAX_ROUNDS):
        rows = await read(after, limit)
        for cursor, item in rows:
            if item is not None:
                if len(page) == size or not room.takes(bytes_of(item)):
                    return page, after
                page.append(item)
            after = cursor
        if len(rows) < limit:
            return page, None
        limit = max(limit, _LEAST_ROWS_IN_LATER_ROUNDS)
    return page, after
