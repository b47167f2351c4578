"""The service against the model: seeded and quick here, and at length in `make test-model`."""

import asyncio
import itertools
import os
import time
from collections import Counter
from contextlib import AsyncExitStack

import hypothesis
import pytest
import uvloop
from hypothesis import HealthCheck, Phase
from hypothesis.internal.conjecture.providers import HypothesisProvider
from hypothesis.stateful import run_state_machine_as_test

from tests.model.driver import driving
from tests.model.rules import Feeds

STEPS = int(os.environ.get("MODEL_STEPS", "1500"))
SEED = int(os.environ.get("MODEL_SEED", "0"))
# The names of the only steps to take, with spaces between them. Unset, it takes all.
ONLY = os.environ.get("MODEL_ONLY", "").split()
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
    "later pages of replies",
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
]
MAX_STEPS_TO_REACH_THEM = 4_000

# Long examples spread the cost of their histories; a short run needs the variety of many.
# With only a few kinds of step, the history is most of the variety.
STEPS_PER_EXAMPLE = 20 if ONLY else 100 if STEPS < 5_000 else 250
MAX_EXAMPLES_PER_BATCH = 50

SETTINGS = hypothesis.settings(
    stateful_step_count=STEPS_PER_EXAMPLE,
    phases=[Phase.generate, Phase.shrink] if SHRINK else [Phase.generate],
    derandomize=False,
    database=None,
    deadline=None,
    report_multiple_bugs=False,
    suppress_health_check=list(HealthCheck),
)


@pytest.fixture(params=["packed", pytest.param("zset", marks=pytest.mark.extended)])
def loop_and_driver(urls, request):
    """Rules are not coroutines, so each runs this loop for as long as it needs."""
    with asyncio.Runner(loop_factory=uvloop.new_event_loop) as runner:
        stack = AsyncExitStack()
        try:
            driver = runner.run(stack.enter_async_context(driving(urls, request.param)))
            yield runner.get_loop(), driver
        finally:
            runner.run(stack.aclose())


# It only stops a hang, so it grows with the run.
@pytest.mark.timeout(max(STEPS, MAX_STEPS_TO_REACH_THEM) // 4)
def test_the_service_agrees_with_the_model(loop_and_driver, monkeypatch):
    # Hypothesis draws some numbers from the literals in whatever source is imported. A seed would
    # then take another course after any edit to the server, or beside other tests.
    monkeypatch.setattr(HypothesisProvider, "_maybe_draw_constant", lambda *_, **__: None)
    loop, driver = loop_and_driver
    steps, started = Counter(), time.monotonic()
    feeds, unreached = (Feeds.with_only(ONLY), []) if ONLY else (Feeds, DEEP_STATES)

    try:
        for batch in itertools.count():
            machine = hypothesis.seed(f"{SEED}/{batch}")(lambda: feeds(loop, driver, steps))
            # Hypothesis begins each batch with its simplest example, which does next to nothing.
            wanted = 2 + (STEPS - steps.total()) // STEPS_PER_EXAMPLE
            examples = min(max(wanted, 4), MAX_EXAMPLES_PER_BATCH)
            run_state_machine_as_test(
                machine, settings=hypothesis.settings(SETTINGS, max_examples=examples)
            )
            unreached = [state for state in unreached if not driver.reached[state]]
            # Any new rule changes what a seed leads to, so a short run may go on for a rare state.
            if steps.total() >= (max(STEPS, MAX_STEPS_TO_REACH_THEM) if unreached else STEPS):
                break
    finally:
        print(f"\nSeed {SEED}: {steps.total():,} steps in {time.monotonic() - started:.0f} s")

    for counts in (steps, driver.reached):
        print("", *(f"{count:>9,}  {name}" for name, count in counts.most_common()), sep="\n")
    assert unreached == []
