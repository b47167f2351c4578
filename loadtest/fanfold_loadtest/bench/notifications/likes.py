"""Gives one post 100,000 likes and another 100, and measures how well the likes go in."""

import time
from collections.abc import Sequence
from itertools import cycle

from fanfold.v1.feed_pb2 import NOTIFICATION_TYPE_REACTION, Write
from fanfold_loadtest.bench import contenders
from fanfold_loadtest.bench.contenders import Contender
from fanfold_loadtest.bench.notifications import sending
from fanfold_loadtest.bench.notifications.inbox import Inbox, like, post
from fanfold_loadtest.bench.notifications.lock_waits import LockWaits
from fanfold_loadtest.bench.results import Results
from fanfold_loadtest.bench.services import PENDING_ACTS
from fanfold_loadtest.bench.stores import Stores
from fanfold_loadtest.errors import CannotRun

_MANY, _FEWEST_MANY, _FEW = 100_000, 2_000, 100
# These are made last and in order, so that it is known whom a page must name.
_LATEST = 10
_SPREAD_POSTS = 1_000
# Shares of the likes: those made before the worker starts, and those whose rate is compared.
_BACKLOG_SHARE, _COMPARED_SHARE = 0.3, 0.1


class LikedPost:
    """Its author has blocked three of the likers and muted three, some old and some recent."""

    def __init__(self, author: str, likes: int) -> None:
        self.inbox = inbox = Inbox(author)
        post_id, likers = f"{author}-post", [f"{author}-fan-{at}" for at in range(likes)]
        self.post = post(author, post_id)
        every_like = [like(liker, post_id) for liker in likers]
        self.early_likes, inbox.writes = every_like[:-_LATEST], every_like[-_LATEST:]
        blocked = [likers[at] for at in (0, likes // 2, -1)]
        muted = [likers[at] for at in (1, likes // 3, -3)]
        for one, other in zip(blocked, muted, strict=True):
            inbox.block(one)
            inbox.mute(other)
        hidden = {*blocked, *muted}
        inbox.expect(NOTIFICATION_TYPE_REACTION, post_id, [it for it in likers if it not in hidden])


async def load(stores: Stores, results: Results) -> dict[str, Inbox]:
    """Returns the two authors' inboxes. Each like is by a new account."""
    viral = LikedPost("viral", stores.plan.scaled(_MANY, _FEWEST_MANY))
    modest = LikedPost("modest", _FEW)
    likes = viral.early_likes
    backlog, compared = (round(len(likes) * it) for it in (_BACKLOG_SHARE, _COMPARED_SHARE))
    # Two servers, since one can put concurrent writes in a single transaction.
    async with (
        contenders.fanfold(stores, run_workers=False) as first,
        contenders.fanfold(stores, run_workers=False) as second,
    ):
        servers, waits = [first, second], LockWaits()
        await sending.in_order(first, [viral.post, modest.post, *modest.early_likes])
        await sending.side_by_side(servers, likes[:backlog])
        acts = await stores.postgres.fetchval(PENDING_ACTS)
        async with contenders.fanfold_worker(stores) as worker:
            await worker.read_line()
            await _add_drain_rate(stores, acts, results)
            await _compare_rates(servers, likes[backlog : backlog + compared], results)
            rest = sending.side_by_side(servers, likes[backlog + compared :])
            await waits.sample_during(stores.postgres, rest)
            await sending.in_order(first, [*viral.inbox.writes, *modest.inbox.writes])
            await first.settle()
    if not waits.overlaps:
        raise CannotRun("no two transactions were seen at once, so none could have waited")
    results.add("viral_like_overlaps", "samples", waits.overlaps)
    results.add("viral_like_waits", "%", 100 * waits.waiting / waits.transactions)
    return {"viral": viral.inbox, "modest": modest.inbox}


async def _add_drain_rate(stores: Stores, acts: int, results: Results) -> None:
    """From the end of the worker's first batch, so that its start is not counted."""
    left, started = await stores.pending_falls_to(acts - 1, PENDING_ACTS), time.monotonic()
    await stores.pending_falls_to(0, PENDING_ACTS)
    # A small backlog can go in one batch.
    if left:
        results.add("notifier_rate", "a second", left / (time.monotonic() - started))


async def _compare_rates(
    servers: Sequence[Contender], likes: Sequence[Write], results: Results
) -> None:
    """Likes that queued for one row would go in more slowly than likes of many posts."""

    async def rate(writes: Sequence[Write]) -> float:
        await servers[0].settle()
        started = time.monotonic()
        await sending.side_by_side(servers, writes)
        return len(writes) / (time.monotonic() - started)

    plan = servers[0].stores.plan
    post_ids = [f"spread-{at}" for at in range(plan.scaled(_SPREAD_POSTS, least=100))]
    await sending.side_by_side(servers, [post(f"{it}-author", it) for it in post_ids])
    spread = [like(f"spread-fan-{at}", it) for at, it in zip(range(len(likes)), cycle(post_ids))]
    # The first round is not counted, since it opens connections and prepares queries.
    parts = plan.rounds + 1
    _, *rounds = [
        (await rate(likes[at::parts]), await rate(spread[at::parts])) for at in range(parts)
    ]
    results.add("viral_like_rate", "a second", *(one for one, _ in rounds))
    results.add("viral_rate_over_spread", "x", *(one / many for one, many in rounds))
