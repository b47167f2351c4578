"""Steps that read the events, and let them expire."""

from hypothesis import strategies as st

from tests.model.steps.base import Steps, one_of, picks, seldom, step

_TYPES = [
    (),
    (),
    ("POST_CREATED",),
    ("NOTIFICATION_CREATED", "NOTIFICATIONS_READ"),
    ("REACTION_ADDED", "FOLLOWED", "UNFOLLOWED", "POST_DELETED"),
]

event_types = st.sampled_from(_TYPES)
sizes = st.sampled_from([3, 1, 10, 100])


class EventSteps(Steps):
    @step(pick=picks, types=event_types, from_now=st.booleans(), size=sizes, anew=seldom)
    async def consume_events(self, pick, types, from_now, size, anew):
        do = self.do
        if anew or not do.consumers:
            consumer = do.add_consumer(types, from_now)
        elif (consumer := one_of(do.consumers, pick)).caught_up:
            # Only here does the model know just where a cursor stands among the other types.
            consumer.types = types
        if await do.consume(consumer, size) and not consumer.caught_up:
            await do.consume(consumer, size)

    @step(kept=st.sampled_from([20, 5, 1, 0]))
    async def purge_events_and_consume(self, kept):
        await self.do.purge_events(kept)
        for consumer in self.do.consumers or [self.do.add_consumer()]:
            await self.do.consume(consumer, 2)
