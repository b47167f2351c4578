"""Moving Postgres's clock past the ends of posts and moderations, and the chore that follows."""

from tests.model.actions.jobs import JobActions


class EndingActions(JobActions):
    async def move_the_clock(self):
        """To the very moment of the next ends. A server learns of such a jump only by polling."""
        world = self.world
        world.now_ms = world.time_in(1)
        await self.driver.move_clock_to(world.now_ms)
        for _ in self.driver.servers:
            self.change_server()
            await self.poll()
        world.end_what_is_due(self.reached)

    async def end_what_is_timed(self):
        began = self.world.log.tick()
        await self.driver.end_timed(self.server)
        self.world.just_visible |= self.world.just_ended
        self.world.just_ended.clear()
        for post in self.world.live_posts():
            if post.has_expired:
                self._note_deletion(post, began)
                self.reached["expired posts erased"] += 1
