"""One run of the model test: Hypothesis takes steps from a seed, against two real servers."""

import asyncio
import itertools
import os
import time
from collections import Counter
from contextlib import AsyncExitStack, contextmanager
from unittest.mock import patch

import hypothesis
import uvloop
from hypothesis import HealthCheck, Phase
from hypothesis.internal.conjecture.providers import HypothesisProvider
from hypothesis.stateful import run_state_machine_as_test

from tests.model.driver import driving
from tests.model.notifications import TYPES
from tests.model.rules import Feeds

SEED = int(os.environ.get("MODEL_SEED", "0"))
# The names of the only steps to take, with spaces between them. Unset, it takes all.
ONLY = os.environ.get("MODEL_ONLY", "")
# Shrinking takes minutes, so it waits until it is asked for.
SHRINK = bool(os.environ.get("MODEL_SHRINK"))

DEEP_STATES = [
    "scrolls past the cap",
    "pages with deferred celebrities",
    "catch_up items",
    "late posts in a refresh",
    "repeats under may_repeat",
    "not_modified replies",
    "degraded pages",
    "pages refused",
    "Bloom false positives",
    "commits overtaken",
    "rebuilds killed",
    "rebuilds that ended late",
    "fills and jobs killed",
    "fills and jobs that ended late",
    "fan-outs resumed from a checkpoint",
    "copies collapsed on one page",
    "copies collapsed across pages",
    "copies shown once forgotten",
    "posts ranked above newer ones",
    "quotes without their originals",
    "later pages of ListReplies",
    "hidden posts not found",
    "edited posts shown",
    "own reactions shown",
    "settled counts above 0",
    "counts of new posts above 0",
    "outboxes left out by rank",
    "requests approved",
    "users erased",
    "erasures put off by a commit",
    "changed accounts left to their cached posts",
    "salts expired",
    "posts pulled from a group",
    "posts both pushed and pulled",
    "posts brought home by a group",
    "posts with an early and a late source",
    "posts that passed a filter",
    "posts shown with the audience FEEDS",
    "posts shown with the audience FOLLOWERS",
    "posts removed from groups",
    "posts above a saved position",
    "feeds not found",
    "feeds erased",
    "requests to join approved",
    "events overtaken",
    "cursors expired",
    "pages of chosen events",
    "acts undone before the notifier ran",
    "notifications brought back",
    "notifications that came hidden",
    "later pages of notifications",
    "groups that moved under a scroll",
    "groups with more actors than are named",
    "groups that were read",
    "read tokens used late",
    "badges above 0",
    "later pages of GetThread",
    "deep replies on a later page",
    "placeholders in a thread",
    "placeholders among ancestors",
    "hidden replies shown to a thread's author",
    "replies shown again",
    "moderated posts shown to their authors",
    "states of posts that ended",
    "states of accounts that ended",
    "expired posts asked for before erasure",
    "expired posts erased",
    "retries of posts that have gone",
    "parents included",
    "parents left out",
    "replies in a preview",
    "reposts of quotes with the quoted post",
    "users with a payload",
    "hidden users not found",
    "settled counts of users",
    "counts given by a reaction",
    *(
        f"{subjects} made {state}"
        for subjects in ("accounts", "posts")
        for state in ("VISIBLE", "AUTHOR_ONLY", "HIDDEN")
    ),
    *(f"{name} notifications" for name in TYPES),
    "Home items in POPULAR order",
    "AllPublic items in POPULAR order",
    *(
        f"{view} items in {scroll}"
        for view in ("Home", "Group", "List", "Collection", "AllPublic")
        for scroll in ("a scroll", "a refresh")
    ),
]
MAX_STEPS_TO_REACH_THEM = 4_000

MAX_EXAMPLES_PER_BATCH = 50


def time_limit_seconds(count):
    """It only stops a hang, so it grows with the run."""
    return max(count, MAX_STEPS_TO_REACH_THEM) // 4


@contextmanager
def servers(urls, layout):
    """Yields an event loop and the driver. Steps are not coroutines, so each runs the loop."""
    with asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:
        stack = AsyncExitStack()
        try:
            driver = runner.run(stack.enter_async_context(driving(urls, layout)))
            yield runner.get_loop(), driver
        finally:
            runner.run(stack.aclose())


# Hypothesis draws some numbers from the literals in whatever source is imported. A seed would then
# take another course after any edit to the server, or beside other tests.
@patch.object(HypothesisProvider, "_maybe_draw_constant", lambda *_, **__: None)
def take_steps(loop, driver, count, seed=SEED, only=ONLY, shrink=SHRINK):
    """Raises at the first reply that the model disagrees with."""
    steps, started = Counter(), time.monotonic()
    feeds, unreached = (Feeds.with_only(only.split()), []) if only else (Feeds, DEEP_STATES)
    # Long examples spread the cost of their histories; a short run needs the variety of many.
    # With only a few kinds of step, the history is most of the variety.
    steps_per_example = 20 if only else 100 if count < 5_000 else 250
    settings = hypothesis.settings(
        stateful_step_count=steps_per_example,
        phases=[Phase.generate, Phase.shrink] if shrink else [Phase.generate],
        derandomize=False,
        database=None,
        deadline=None,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )

    try:
        for batch in itertools.count():
            machine = hypothesis.seed(f"{seed}/{batch}")(lambda: feeds(loop, driver, steps))
            # Hypothesis begins each batch with its simplest example, which does next to nothing.
            wanted = 2 + (count - steps.total()) // steps_per_example
            examples = min(max(wanted, 4), MAX_EXAMPLES_PER_BATCH)
            run_state_machine_as_test(
                machine, settings=hypothesis.settings(settings, max_examples=examples)
            )
            unreached = [state for state in unreached if not driver.reached[state]]
            # Any new rule changes what a seed leads to, so a short run may go on for a rare state.
            if steps.total() >= (max(count, MAX_STEPS_TO_REACH_THEM) if unreached else count):
                break
            print(f"Seed {seed}: {steps.total():,} steps so far", flush=True)
    finally:
        print(f"\nSeed {seed}: {steps.total():,} steps in {time.monotonic() - started:.0f} s")

    for counts in (steps, driver.reached):
        print("", *(f"{times:>9,}  {name}" for name, times in counts.most_common()), sep="\n")
    assert not unreached, f"the run never reached {unreached}"
