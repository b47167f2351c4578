"""Steps that lose keys, refuse work, and freeze or kill it."""

from hypothesis import strategies as st

from tests.model.steps.base import IDLE, Steps, one_of, picks, readers, seldom, step

# A post's job caches the post, writes its author's timeline, and then pushes chunk by chunk.
_PAUSES_BEFORE_SECOND_CHUNK = 3

FILL_KINDS = ["viewer", "outbox", "profile", "post", "hidden", "reactions", "replies", "user"]
_KEY_KINDS = ["timeline", *FILL_KINDS, "follows", "fold", "hot", "position", "", "all"]
_KEY_KINDS += ["feed", "entries", "popular", "ranking", "badge", "thread"]


class FaultSteps(Steps):
    @step(kinds=st.lists(st.sampled_from(_KEY_KINDS), min_size=1, max_size=3), pick=picks)
    async def drop_keys_or_flush(self, kinds, pick):
        if kinds[0] == "all":
            return await self.driver.flush()
        return None if any([await self.driver.drop_key(kind, pick) for kind in kinds]) else IDLE

    @step(reader=readers, pick=picks, hold_commit=st.booleans())
    async def refresh_while_a_post_is_late(self, reader, pick, hold_commit):
        author, hold_commit = (
            self.someone_followed(reader, pick),
            hold_commit and not self.do.held_post,
        )
        await self.do.refresh_while_a_post_is_late(reader, author, hold_commit)

    @step(reader=readers)
    async def unfollow_a_recent_author_and_read_twice(self, reader):
        pushed = [post.author for post in self.world.live_posts() if post.author not in post.pulled]
        if not (authors := [it for it in pushed if (reader, it) in self.world.follows]):
            return IDLE
        await self.do.unfollow_and_read_twice(reader, authors[-1])
        # Readers who only ever lost follows would soon have nothing to read.
        return await self.do.follow(reader, authors[-1], approved=True)

    @step(reader=readers)
    async def post_to_a_lost_timeline_and_read_it(self, reader):
        await self.driver.drop_timeline(reader)
        await self.do.post(reader)
        await self.do.finish(self.do.home(reader))

    @step(reader=readers, refresh=st.booleans(), lasting=st.booleans())
    async def read_a_lost_timeline_with_no_query_slot(self, reader, refresh, lasting):
        await self.driver.drop_timeline(reader)
        await self.driver.take_query_slots(True)
        if refresh:
            await self.do.refresh(reader)
        else:
            await self.do.begin_scroll(reader)
            if not (scroll := self.do.open_scrolls[-1]).ended:
                await self.do.page(scroll)
        await self.driver.take_query_slots(lasting)

    @step(spent=seldom)
    async def spend_or_free_the_query_slots(self, spent):
        await self.driver.take_query_slots(spent and not self.driver.slots_are_taken)

    @step(reader=readers, after_query=st.booleans(), end=st.sampled_from([None, "kill", "late"]))
    async def freeze_or_kill_a_rebuild(self, reader, after_query, end):
        stall = await self.driver.stall_rebuild(self.do.server, reader, after_query)
        if end == "late":
            await self.do.post(reader)
        if stall and end:
            await self.do.end_stall(stall, kill=end == "kill")
        await self.do.limit_stalls()

    @step(pick=picks, pauses_to_pass=st.sampled_from([3, 2, 1, 0]))
    async def freeze_a_job(self, pick, pauses_to_pass):
        pending = [job for job in await self.driver.pending_jobs() if job.kind != "rebuild"]
        if not pending:
            return IDLE
        await self.do.freeze_job(one_of(pending, pick), pauses_to_pass)
        return await self.do.limit_stalls()

    @step(pick=picks)
    async def kill_a_fan_out_between_chunks(self, pick):
        await self.do.post(one_of(self.living(), pick))
        job = (await self.driver.pending_jobs())[-1]
        if stall := await self.do.freeze_job(job, _PAUSES_BEFORE_SECOND_CHUNK):
            await self.do.end_stall(stall, kill=True)

    @step(kind=st.sampled_from(FILL_KINDS), reader=readers, pick=picks, leave_it_frozen=seldom)
    async def overtake_a_fill_with_a_write(self, kind, reader, pick, leave_it_frozen):
        author = self.someone_followed(reader, pick)
        if kind == "hidden":
            # Only the first server finds two too many for a viewer record.
            self.do.server = self.driver.servers[0]
            for other in [it for it in self.living() if it not in (reader, author)][-2:]:
                await self.do.mute(reader, other)
        await self.do.overtake_a_fill(kind, reader, author, thaw=not leave_it_frozen)

    @step(pick=picks, kill=st.booleans())
    async def thaw_or_kill_frozen_work(self, pick, kill):
        if not self.driver.stalls:
            return IDLE
        return await self.do.end_stall(one_of(self.driver.stalls, pick), kill)
