"""What `--limit`, `--all` and `--page-size` do."""

from collections.abc import Callable, Iterator
from typing import Annotated, Any, Protocol, TypeVar

import typer

DEFAULT_LIMIT = 20
MAX_LIMIT = 100_000
MAX_EMPTY_PAGES = 1_000

Limit = Annotated[
    int | None,
    typer.Option(min=1, max=MAX_LIMIT, help="Posts to show. Default: the page size, or 20."),
]
All = Annotated[bool, typer.Option("--all", help=f"Page to the end, or to {MAX_LIMIT:,} posts.")]
PageSize = Annotated[
    int | None, typer.Option(min=1, max=MAX_LIMIT, help="Posts to ask for in each call.")
]


class _Page(Protocol):
    next_page_token: str

    def MergeFrom(self, other: Any, /) -> None: ...  # noqa: N802


Page = TypeVar("Page", bound=_Page)


def limit_of(given: int | None, everything: bool, page_size: int | None) -> int:
    if everything and given:
        raise typer.BadParameter("it cannot go with --all", param_hint="--limit")
    return MAX_LIMIT if everything else given or page_size or DEFAULT_LIMIT


def pages_of(
    fetch: Callable[..., Page],
    count: Callable[[Page], int],
    limit: int,
    page_size: int | None,
    token: str,
) -> Iterator[Page]:
    """`count` says how many of a page's entries count towards the limit."""
    for _ in range(limit + MAX_EMPTY_PAGES):
        # Ask for no more than will be shown, or the last page token would skip entries.
        page = fetch(page_size=min(page_size or limit, limit), page_token=token)
        limit -= count(page)
        token = page.next_page_token
        yield page
        if limit <= 0 or not token:
            return


def joined(pages: Iterator[Page]) -> Page:
    """Joins the pages into one, which has the last page's tokens."""
    whole = next(pages)
    for page in pages:
        whole.MergeFrom(page)
        whole.next_page_token = page.next_page_token
    if reasons := getattr(whole, "degraded", None):
        reasons[:] = sorted(set(reasons))
    return whole
