"""Hiding accounts, posts and replies, and bringing them back."""

from fanfold.v1.feed_pb2 import ModerationState
from tests.model.actions.posts import PostActions
from tests.model.model import Moderation


class ModerationActions(PostActions):
    async def moderate_user(self, user, state, reason="", ticks=0):
        """With `ticks`, the state ends by itself when the clock has moved that many times."""
        world = self.world
        moderation = Moderation(state, reason, world.time_in(ticks))
        if await self._moderate(moderation, ["OK"], user_id=user):
            before = world.account(user).moderation
            self._note(before, moderation, "accounts", "USER_MODERATED", user)
            if before.hides() and not moderation.hides():
                world.just_visible.add(user)
            world.change_account(user, self.server, moderation=moderation)

    async def moderate_post(self, post, state, reason="", ticks=0):
        world, statuses = self.world, ["NOT_FOUND" if post.is_gone else "OK"]
        if world.is_deleted(post.author):
            statuses = ["NOT_FOUND", "FAILED_PRECONDITION"]
        moderation = Moderation(state, reason, world.time_in(ticks))
        if await self._moderate(moderation, statuses, post_id=post.post_id):
            event = "POST_MODERATED", post.author, "", post.post_id
            self._note(post.moderation, moderation, "posts", *event)
            post.moderation = moderation

    async def hide_reply(self, user, post, hidden):
        # Nothing says which of several reasons is given.
        reasons = {"FAILED_PRECONDITION"} if not post.parent else set()
        reasons |= {"PERMISSION_DENIED"} if user != post.root.author else set()
        statuses = {it for ok in reasons or ["OK"] for it in self._if_visible(user, [post], ok)}
        if not (reasons or post.is_gone):
            # Their thread's replies are theirs to hide, even those that they cannot see.
            statuses = {"OK", "NOT_FOUND"} if self.world.is_deleted(post.author) else {"OK"}
        fields = {"user_id": user, "post_id": post.post_id, "hidden": hidden}
        if await self.write("HideReply", statuses | reasons, **fields):
            if post.is_hidden_reply != hidden:
                name = "REPLY_HIDDEN" if hidden else "REPLY_UNHIDDEN"
                self.world.log.expect(name, user, post=post.post_id)
                self.reached["replies hidden" if hidden else "replies shown again"] += 1
            post.is_hidden_reply = hidden

    async def _moderate(self, moderation, statuses, **subject):
        state, reason, end_ms = moderation
        fields = {"state": f"MODERATION_STATE_{state}", "reason": reason, **subject}
        if reply := await self.write("Moderate", statuses, **fields, **self.ending_at(end_ms)):
            told = reply.moderation
            name = ModerationState.Name(told.state).removeprefix("MODERATION_STATE_")
            assert (name, told.reason, told.expire_time.ToMilliseconds()) == moderation
        return reply

    def _note(self, before, after, subjects, *event):
        if before != after:
            self.world.log.expect(*event)
        if before.state != after.state:
            self.reached[f"{subjects} made {after.state}"] += 1
