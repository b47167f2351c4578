"""Compares a quiet installation with the ledger.

`VerifyFeeds` must find no difference. Each refresher must have had every post that still stands and
was sent after their follow was acknowledged, and none twice without `may_repeat`. Each home feed
and profile must hold exactly the ledger's posts, once each. Apart from `catch_up` items, a post
must be above every post that was acknowledged before it was sent.
"""

from collections.abc import Sequence

from fanfold import AsyncClient
from fanfold_loadtest.chaos.calls import Tally
from fanfold_loadtest.chaos.ledger import Ledger
from fanfold_loadtest.chaos.refresher import Refresher
from fanfold_loadtest.seeding import map_concurrently

_PAGE_SIZE = 100
_VERIFY_SECONDS = 60


async def audit(
    client: AsyncClient, ledger: Ledger, users: Sequence[str], refreshers: Sequence[Refresher]
) -> tuple[int, list[str]]:
    """Returns how many items were compared, and what was wrong. Fan-out must have settled."""
    tally = Tally()
    # This comes first, because reading a feed can repair its cache and so hide a fault.
    verdict = await client.verify_feeds(user_ids=users, timeout=_VERIFY_SECONDS)
    tally.problems += [
        f"VerifyFeeds, the {found.part} of {found.user_id}: {found.description}"
        for found in verdict.differences
    ]

    async def refresh(refresher: Refresher) -> None:
        await refresher.refresh(tally)
        tally.problems += ledger.judge_refreshes(refresher.user, refresher.given)

    async def scroll(user: str) -> int:
        feed, _ = await tally.to_the_end(
            lambda token: client.get_home_feed(user, page_size=_PAGE_SIZE, page_token=token)
        )
        profile, _ = await tally.to_the_end(
            lambda token: client.get_profile_feed(user, page_size=_PAGE_SIZE, page_token=token)
        )
        tally.problems += ledger.judge_feed(user, feed) + ledger.judge_profile(user, profile)
        return len(feed) + len(profile)

    await map_concurrently(refresh, refreshers)
    return sum(await map_concurrently(scroll, users)), tally.problems + tally.leaks
