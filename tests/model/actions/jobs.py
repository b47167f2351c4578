"""Running jobs and the notifier, and letting time pass."""

from tests.model.actions.posts import PostActions
from tests.model.sight import sights

_MAX_STALLS = 3


class JobActions(PostActions):
    async def run_jobs(self, chosen=None):
        """All that are pending, unless some are chosen."""
        chosen = await self.driver.pending_jobs() if chosen is None else chosen
        await self.driver.run_jobs(self.server, chosen)
        self.world.jobs_are_done_but_for(await self.driver.unfinished_writes())
        await self._note_erasures()

    async def notify(self):
        world = self.world
        await self.driver.ledger.notify(self.server, world.notifications.day)
        for of_one_write in world.notifications.take_batch(world.is_deleted, self.reached):
            began = world.log.tick()
            for new in of_one_write:
                actor, recipient, name, post, feed_id = new.act
                may, must = sights(world, recipient, self.server)
                if not may.is_told_of(new):
                    self.reached["notifications that came hidden"] += 1
                    continue
                world.log.expect(
                    *("NOTIFICATION_CREATED", recipient, actor, post.post_id if post else ""),
                    *(feed_id, name),
                    is_sure=must.is_told_of(new),
                    began=began,
                )

    async def poll(self):
        await self.driver.poll(self.server)
        self.world.outdated[self.server].clear()

    async def pass_time(self):
        await self.driver.pass_time()
        self.world.land()

    async def settle(self):
        """Frozen work stays frozen: it must do no harm however late it ends."""
        if self.held_post:
            await self.release_commit()
        await self.driver.take_query_slots(False)
        await self.driver.expire_claims()
        # A poll can queue rebuilds, and an erasure makes jobs of its own.
        for _ in range(6):
            await self.notify()
            await self.driver.add_up_user_counts(self.server)
            await self.run_jobs()
            await self.pass_time()
            if await self.server.pending_jobs() == 0:
                assert not self.world.awaiting_erasure(), "G4: a deleted user was never erased"
                self.world.forget_the_erased()
                self.world.just_visible.clear()
                return self.world.count_for_users()
        raise AssertionError("fan-out does not settle")

    async def settle_for_long(self):
        """So long that counts are exact, and only cached posts say who is private or deleted."""
        await self.settle()
        await self.driver.expire_salts()
        await self.pass_time()
        for post in self.world.posts.values():
            post.counts_are_due = True
        self.world.lingering.clear()

    async def freeze_job(self, job, pauses_to_pass):
        stall = await self.driver.stall_job(self.server, job, pauses_to_pass)
        await self._note_erasures()
        return stall

    async def end_stall(self, stall, kill=False):
        await self.driver.end_stall(stall, kill)
        work = "rebuilds" if stall.rebuilding else "fills and jobs"
        self.reached[f"{work} {'killed' if kill else 'that ended late'}"] += 1

    async def limit_stalls(self):
        if len(self.driver.stalls) > _MAX_STALLS:
            await self.end_stall(self.driver.stalls[0])

    async def _note_erasures(self):
        for user in self.world.awaiting_erasure():
            if user in self.world.feeds:
                if user in await self.driver.erased_feeds():
                    self.world.erase(user)
                    self.reached["feeds erased"] += 1
            elif (await self.server.call("GetUser", user_id=user)).user.erased:
                assert not (self.held_post and self.held_post.author == user), (
                    "G4: an erasure did not wait for a commit"
                )
                self.world.erase(user)
                self.reached["users erased"] += 1
