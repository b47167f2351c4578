"""The model test can fail: it notices each mechanism being taken out of the servers."""

import re
import traceback
from collections.abc import Callable
from typing import NamedTuple

import pytest

from tests.model import removals
from tests.model.runs import servers, take_steps

pytestmark = pytest.mark.extended

# A run ends at its first failure, so only one that misses pays for all of these.
MAX_STEPS_TO_NOTICE = 1_500
STEPS_WITH_NOTHING_REMOVED = 200


class Mechanism(NamedTuple):
    # A function that patches the servers before they start, or SQL to run once they have.
    removal: Callable | str
    # The steps that lean on the mechanism. Among all the others, only a lucky seed meets it soon.
    steps: str
    # What the model may be first to say.
    complaint: str


MECHANISMS = {
    "the floor check": Mechanism(
        removals.forget_floors,
        "post_in_a_burst settle_and_read_everything",
        r"G[23]: \S+ was never given",
    ),
    "the exact follow check": Mechanism(
        removals.trust_bloom_filters,
        "unfollow_a_recent_author_and_read_twice post_in_a_burst",
        r"G4: .* which is hidden",
    ),
    "push only if present": Mechanism(
        removals.push_to_missing_timelines,
        "post_to_a_lost_timeline_and_read_it",
        r"G[23]: \S+ was never given",
    ),
    "the watermark's wait for jobs": Mechanism(
        removals.ignore_pending_jobs,
        "refresh_while_a_post_is_late",
        r"G3: \S+ was never given",
    ),
    "the watermark's wait for commits": Mechanism(
        removals.HIDE_WRITERS_LOCKS,
        "refresh_while_a_post_is_late",
        r"G3: \S+ was never given",
    ),
    "the fill lease on values": Mechanism(
        removals.store_values_without_a_lease,
        "overtake_a_fill_with_a_write",
        "G[2-5]: ",
    ),
    "the fill lease on viewer records": Mechanism(
        removals.store_viewer_records_without_a_lease,
        "overtake_a_fill_with_a_write",
        "G[2349]: ",
    ),
    "the rule on blocks": Mechanism(
        removals.leave_blocks_out_of_viewer_records,
        "block get_posts read_a_profile",
        r"G4: .* which is hidden",
    ),
    "the rule on private accounts": Mechanism(
        removals.call_every_author_public,
        "go_private_or_public",
        r"G4: .* (which is hidden|the original of|privacy is out of date)",
    ),
    "the rule on audiences": Mechanism(
        removals.call_every_audience_public,
        "post_to_groups_and_audiences get_posts",
        # The notifier judges by the same rules, so it may be the first to tell of a hidden post.
        r"(G4: .* (which is hidden|the original of)|Events: no write explains \S+NOTIFICATION)",
    ),
    "the eviction of a thread whose audience narrows": Mechanism(
        removals.leave_a_threads_new_audience_to_a_job,
        "narrow_a_threads_audience",
        r"G4: .* answering .* which is hidden",
    ),
    "the rule on muted keywords": Mechanism(
        removals.leave_keywords_out_of_viewer_records,
        "mute_or_unmute_a_keyword post_to_groups_and_audiences",
        r"G4: .* which is hidden",
    ),
    "the collapse of reposts": Mechanism(
        removals.give_each_repost_its_own_original,
        "repost_a_few_posts_and_read_past_them",
        r"G[24]: .* (came after a repost of the same|was reposted by)",
    ),
    "the invalidation of badges": Mechanism(
        removals.keep_stale_badges,
        "crowd_round_a_reader run_the_notifier mark_notifications_read",
        r"Notifications: \S+ badge is",
    ),
    "the invalidation of threads": Mechanism(
        removals.keep_stale_threads,
        "grow_a_thread_and_read_it change_a_thread_between_its_pages",
        r"G2: \S* was never given",
    ),
    "the rule on expiry": Mechanism(
        removals.leave_expiry_to_the_chore,
        "post_a_story",
        r"(G4: .* (which is hidden|the original of)|Notifications: \S+ badge is)",
    ),
    "the numbering of events after their commits": Mechanism(
        removals.NUMBER_EVENTS_AS_THEY_ARE_STORED,
        "overtake_a_reactions_commit",
        r"Events: .*REACTION_ADDED.* never came",
    ),
}


def test_the_model_test_passes_with_nothing_removed(urls):
    steps = " ".join(mechanism.steps for mechanism in MECHANISMS.values())
    with servers(urls, "packed") as (loop, driver):
        take_steps(loop, driver, STEPS_WITH_NOTHING_REMOVED, only=steps, shrink=False)


@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_the_model_test_fails_without(mechanism, urls, monkeypatch):
    removal, steps, complaint = MECHANISMS[mechanism]
    if callable(removal):
        removal(monkeypatch)

    with servers(urls, "packed") as (loop, driver):
        if isinstance(removal, str):
            loop.run_until_complete(driver.site.sql.execute(removal))
        # Hypothesis replays a failure, and raises a group if the replay fails in another way.
        with pytest.raises((AssertionError, ExceptionGroup)) as failure:
            take_steps(loop, driver, MAX_STEPS_TO_NOTICE, only=steps, shrink=False)

    report = "".join(traceback.format_exception(failure.value))
    broken = re.search(rf"AssertionError: {complaint}.*", report)
    assert broken, report
    print(broken[0])
