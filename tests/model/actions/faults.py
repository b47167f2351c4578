"""Races that chance would seldom set up. `Actions` is the whole set."""

from tests.model.actions.endings import EndingActions
from tests.model.actions.feeds import FeedActions
from tests.model.actions.moderation import ModerationActions
from tests.model.actions.notifications import NotificationActions
from tests.model.actions.people import PeopleActions
from tests.model.actions.reads import ReadActions


class Actions(
    ReadActions, NotificationActions, EndingActions, ModerationActions, PeopleActions, FeedActions
):
    async def refresh_while_a_post_is_late(self, name, author, hold_commit, **details):
        """The refresh token must not pass the post, which the next refresh then owes."""
        await self.run_jobs()
        await (self.hold_commit if hold_commit else self.post)(author, **details)
        # A newer post is given first, so "newer than the newest seen" would lose the late one.
        await self.post(self.latest[name].reader, **details)
        await self.pass_time()
        await self.refresh_to_the_end(name)
        await self.settle()
        await self.refresh_to_the_end(name)

    async def unfollow_and_read_twice(self, reader, author):
        """Their entries stay in the timeline. Only the second read meets the Bloom filter."""
        await self.unfollow(reader, author)
        for _ in range(2):
            await self.begin_scroll(reader, keep_its_token=False)

    async def overtake_a_fill(self, kind, reader, author, thaw=True):
        """Freezes a fill, makes its value stale with a write, lets it end, and reads the value."""
        name = reader if kind in ("viewer", "hidden", "reactions") else author
        post = await self.post(author)
        if kind in ("post", "replies"):
            name = post.post_id
        await self.run_jobs((await self.driver.pending_jobs())[-1:])
        stall = await self.driver.stall_fill(self.server, kind, name)
        match kind:
            case "post" if post.order % 3 == 0:
                await self.moderate_post(post, "HIDDEN", ticks=1)
            case "post":
                await (self.edit if post.order % 2 else self.delete)(post)
            case "user":
                await self.set_payload(author, post.post_id.encode())
            case "viewer":
                await self.unfollow(reader, author)
            case "hidden":
                await self.block(author, reader)
            case "reactions":
                await self.react(reader, post, "like")
            case "replies":
                await self.post(author, parent=post)
            case _:
                await self.post(author)
        if not (stall and thaw):
            return await self.limit_stalls()
        await self.end_stall(stall)
        self.reached[f"{kind} fills overtaken"] += 1
        match kind:
            case "viewer" | "outbox":
                return await self.begin_scroll(reader, keep_its_token=False)
            case "user":
                return await self.get_users(reader, [author])
            case "profile":
                return await self.open(self.profile(reader, author))
            case "replies":
                return await self.open(self.replies(reader, post))
        return await self.get_post(reader, post)
