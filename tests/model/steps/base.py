"""What the steps share.

No step has a precondition: one that finds nothing to act on does the nearest useful thing, or is
not counted. What Hypothesis draws then never depends on what a server replied.
"""

import functools
import random

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule

from tests.model.actions.base import PAGE_SIZE, READERS, USERS
from tests.model.actions.faults import Actions
from tests.model.content import FILTERS, LABELS, PHRASES, Content

# Returned by a step that found nothing to act on.
IDLE = "idle"

users = st.sampled_from(USERS)
readers = st.sampled_from(READERS)
picks = st.sampled_from(range(60))
sizes = st.sampled_from([PAGE_SIZE, PAGE_SIZE, PAGE_SIZE, 1, 5])
seeds = st.integers(0, 2**32)
filters = st.sampled_from([None] * len(FILTERS) + FILTERS)
viewers = readers | st.just("") | users
seldom = st.sampled_from([False, False, True])


def step(declare=rule, **strategies):
    """Makes a rule of a coroutine, and draws the server that it calls."""

    def decorate(act):
        @functools.wraps(act)
        def run(self, server, **arguments):
            self.do.server = self.driver.servers[server]
            if self.run(act(self, **arguments)) != IDLE and declare is rule:
                self.steps[act.__name__] += 1

        del run.__wrapped__
        return declare(server=st.sampled_from([0, 1]), **strategies)(run)

    return decorate


def one_of(things, pick):
    return things[pick % len(things)]


class Steps(RuleBasedStateMachine):
    def __init__(self, loop, driver, steps):
        super().__init__()
        self.loop = loop
        self.driver = driver
        self.steps = steps
        self.do = Actions(driver)
        self.world = self.do.world

    def run(self, action):
        async def to_its_end():
            result = await action
            await self.driver.quiesce()
            return result

        return self.loop.run_until_complete(to_its_end())

    def living(self):
        return [user for user in USERS if not self.world.is_deleted(user)]

    def another(self, user, pick):
        return one_of([other for other in USERS if other != user], pick)

    def someone_followed(self, user, pick):
        """Falls back to any other user who is not deleted."""
        others = [other for other in self.living() if other != user]
        return one_of([it for it in others if (user, it) in self.world.follows] or others, pick)

    def some_content(self, seed):
        chance = random.Random(seed)
        return Content(
            phrase=chance.choice(["", "", *PHRASES]),
            alt_text=chance.choice([None] * 6 + [*PHRASES]),
            labels=tuple(it for it in LABELS if chance.random() < 0.3),
            mentions=tuple(it for it in USERS[:3] if chance.random() < 0.2),
        )

    def some_details(self, author, seed, is_repost=False):
        """An audience, groups and content for a new post. A few are meant to be refused."""
        chance, world = random.Random(seed), self.world
        is_careless = chance.random() < 0.1
        groups = [it for it in world.live_feeds("GROUP") if self.do.may_post_to(author, it)]
        choices = list(world.feeds) if is_careless else groups
        feeds = chance.sample(choices, min(len(choices), chance.choice([0, 1, 1, 2, 3])))
        audiences = ["", "", "", "FOLLOWERS"]
        audiences += ["FEEDS"] * (is_careless or bool(feeds))
        audiences += ["PUBLIC"] * (is_careless or not world.has_private(feeds))
        details = {"audience": chance.choice(audiences), "feeds": feeds}
        if is_repost:
            return details
        ticks = chance.choice([0] * 14 + [1, 3])
        return details | {"content": self.some_content(chance.random()), "ticks": ticks}

    def some_decision(self, moderation, chance):
        """What is hidden mostly comes back."""
        state = chance.choice(
            ["HIDDEN", "AUTHOR_ONLY"] * 2 + ["VISIBLE"] * (9 if moderation.hides() else 1)
        )
        ticks = 0 if state == "VISIBLE" else chance.choice([0, 0, 1, 2])
        return {"state": state, "reason": chance.choice(["", "spam"]), "ticks": ticks}

    def some_post(self, pick, such_that=lambda _: True):
        """A recent one, so that replies, reposts and reactions meet. Any will do if none fits."""
        posts = self.world.committed_posts()
        fitting = [post for post in posts if such_that(post) and not post.deleted]
        recent = 4 if pick % 3 else None
        return one_of((fitting or posts)[::-1][:recent], pick // 3)
