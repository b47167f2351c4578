"""The state machine: a history to begin with, every step, and a full read at the end."""

import random
import sys

from hypothesis import strategies as st
from hypothesis.stateful import initialize

from tests.model.actions.base import READERS, USERS
from tests.model.steps.base import seeds, step
from tests.model.steps.events import EventSteps
from tests.model.steps.faults import FaultSteps
from tests.model.steps.feed_reads import FeedReadSteps
from tests.model.steps.jobs import JobSteps
from tests.model.steps.moderation import ModerationSteps
from tests.model.steps.notifications import NotificationSteps
from tests.model.steps.people import PeopleSteps
from tests.model.steps.posts import PostSteps
from tests.model.steps.reads import ReadSteps
from tests.model.steps.threads import ThreadSteps


class Feeds(
    PostSteps,
    PeopleSteps,
    ReadSteps,
    FeedReadSteps,
    JobSteps,
    FaultSteps,
    NotificationSteps,
    EventSteps,
    ThreadSteps,
    ModerationSteps,
):
    @classmethod
    def with_only(cls, names):
        every = {rule.function.__name__ for rule in cls.setup_state().rules}
        assert every >= set(names), f"no step is named {set(names) - every}"
        return type(cls.__name__, (cls,), dict.fromkeys(every - set(names)))

    @step(initialize, seed=seeds, caches_outboxes=st.booleans())
    async def begin_with_a_history(self, seed, caches_outboxes):
        """An empty site would spend most of its steps getting as far as a full timeline."""
        do, chance = self.do, random.Random(seed)
        do.caches_outboxes = caches_outboxes
        density = {
            user: chance.choice([0.3, 0.9, 0.9] if user in READERS else [0.2]) for user in USERS
        }
        pairs = [(a, b) for a in USERS for b in USERS if a != b and chance.random() < density[a]]
        first, second = chance.sample([1, 4, 5, 100], 2)
        await do.begin(pairs, first)
        # A reader who follows no group takes other paths through the server.
        if has_feeds := chance.random() < 0.7:
            await self.begin_with_feeds(chance)

        def details(author, is_repost=False):
            is_plain = not has_feeds or chance.random() < 0.4
            return {} if is_plain else self.some_details(author, chance.random(), is_repost)

        for author in chance.choices(USERS, k=chance.randint(3, 10)):
            await do.post(author, **details(author))
        await do.set_threshold(second)
        for author in chance.choices(USERS, k=chance.randint(4, 12)):
            link = self.some_post(chance.randrange(60))
            repost = {"original": link, "is_repost": True}
            links = chance.choice([{}, {"parent": link}, {"original": link}, repost, repost])
            await do.post(author, **links, **details(author, links is repost))
        await do.settle()
        # Later on, blocks, mutes and moderators seldom leave a crowd of more than are named.
        if chance.random() < 0.2:
            await self.crowd_round(READERS[0], chance, len(USERS) - 1)
        for reader in READERS:
            await do.begin_scroll(reader)

    def teardown(self):
        # Not after a step that failed, whose error this could hide.
        if self.do.latest and sys.exception() is None:
            self.run(self.do.audit([*READERS, *self.do.kept_views()[-1:]]))
            self.run(self.do.end_what_is_timed())
            self.run(self.do.audit_notifications(USERS))
