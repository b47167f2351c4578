"""Changing accounts, and how they stand with each other.

A target may be a feed. So may the user who answers a request or removes a follower: its owner acts.
"""

from fanfold.v1.feed_pb2 import FollowState
from tests.model.actions.base import Base

# No run lasts until then, so a timed mute differs only in how the server keeps it.
_FAR_AHEAD = {"expire_time": {"seconds": 4_000_000_000}}


def _name_of(state):
    return FollowState.Name(state).removeprefix("FOLLOW_STATE_")


class PeopleActions(Base):
    async def follow(self, user, target, approved=False):
        world, status = self.world, "OK"
        if world.is_deleted(target):
            status = "FAILED_PRECONDITION"
        elif world.block_stands(user, target):
            status = "PERMISSION_DENIED"
        statuses = [status]
        if feed := world.feeds.get(target):
            is_group = feed.kind == "GROUP"
            if (feed.owner, user) in world.blocks or (
                not is_group and world.block_stands(user, feed.owner)
            ):
                # A deleted owner's blocks go at some time during their erasure.
                statuses = ["PERMISSION_DENIED", *["OK"] * world.is_deleted(feed.owner)]
        if reply := await self._relate("Follow", user, target, *statuses, approved=approved):
            is_owner = target in world.feeds and world.feeds[target].owner == user
            before = world.follow_state(user, target)
            if approved or is_owner or not world.account(target).private:
                world.follow(user, target)
            elif (user, target) not in world.follows:
                world.requests.add((user, target))
            assert _name_of(reply.state) == world.follow_state(user, target), "G4: the wrong state"
            if before != world.follow_state(user, target):
                self._announce_follow(user, target)

    async def unfollow(self, user, target):
        if await self._relate("Unfollow", user, target):
            if (user, target) in self.world.follows or (user, target) in self.world.requests:
                self._expect("UNFOLLOWED", user, target)
            self.world.unfollow(user, target)

    async def remove_follower(self, user, follower):
        if await self._relate("RemoveFollower", user, follower):
            if (follower, user) in self.world.follows:
                self._expect("FOLLOWER_REMOVED", user, follower)
            elif (follower, user) in self.world.requests:
                self._expect("FOLLOW_REJECTED", user, follower)
            self.world.unfollow(follower, user)

    async def approve(self, user, asker):
        state = self.world.follow_state(asker, user)
        status = "NOT_FOUND" if state == "NONE" else "OK"
        if await self._relate("ApproveFollowRequest", user, asker, status):
            self.world.follow(asker, user)
            if state == "REQUESTED":
                self._expect("FOLLOW_APPROVED", user, asker)
                act = self.world.follow_act("FOLLOW_APPROVED", asker, user)
                self.world.notifications.make([act])
            name = "requests to join approved" if user in self.world.feeds else "requests approved"
            self.reached[name] += state == "REQUESTED"

    async def reject(self, user, asker):
        if await self._relate("RejectFollowRequest", user, asker):
            if (asker, user) in self.world.requests:
                self._expect("FOLLOW_REJECTED", user, asker)
            self.world.drop_request(asker, user)

    async def rank(self, user, target, **changes):
        """An affinity must dwarf any that is earned, which the model does not count."""
        if follow := await self._update_follow(user, target, **changes):
            if follow.rank != follow.rank._replace(**changes):
                self._expect("FOLLOW_UPDATED", user, target)
            follow.rank = follow.rank._replace(**changes)

    async def hide_reposts(self, user, target, hide_reposts):
        if follow := await self._update_follow(user, target, hide_reposts=hide_reposts):
            if follow.hide_reposts != hide_reposts:
                self._expect("FOLLOW_UPDATED", user, target)
            follow.hide_reposts = hide_reposts

    async def block(self, user, target):
        if await self._hide("Block", user, target):
            if (user, target) not in self.world.blocks:
                self._expect("BLOCKED", user, target)
            self.world.block(user, target)

    async def unblock(self, user, target):
        if await self._relate("Unblock", user, target):
            if (user, target) in self.world.blocks:
                self._expect("UNBLOCKED", user, target)
            self.world.blocks.discard((user, target))

    async def mute(self, user, target, timed=False):
        if await self._hide("Mute", user, target, **(_FAR_AHEAD if timed else {})):
            if self.world.timed.get((user, target)) != timed:
                self._expect("MUTED", user, target)
            self.world.mutes.add((user, target))
            self.world.timed[user, target] = timed

    async def unmute(self, user, target):
        if await self._relate("Unmute", user, target):
            if self.world.timed.pop((user, target), None) is not None:
                self._expect("UNMUTED", user, target)
            self.world.unmute(user, target)

    async def mute_keyword(self, user, keyword, timed=False):
        ending = _FAR_AHEAD if timed else {}
        if await self.write("MuteKeyword", user_id=user, keyword=keyword.title(), **ending):
            if self.world.timed.get((user, keyword)) != timed:
                self.world.log.expect("KEYWORD_MUTED", user)
            self.world.keywords.setdefault(user, set()).add(keyword)
            self.world.timed[user, keyword] = timed

    async def unmute_keyword(self, user, keyword):
        if await self.write("UnmuteKeyword", user_id=user, keyword=keyword):
            if self.world.timed.pop((user, keyword), None) is not None:
                self.world.log.expect("KEYWORD_UNMUTED", user)
            self.world.keywords.get(user, set()).discard(keyword)

    async def set_private(self, user, private=True):
        if reply := await self.write("UpdateUser", user_id=user, private=private):
            assert reply.user.private == private
            if self.world.account(user).private != private:
                self.world.log.expect("USER_UPDATED", user)
            self.world.change_account(user, self.server, private=private)

    async def set_payload(self, user, payload):
        if reply := await self.write("UpdateUser", user_id=user, payload=payload):
            assert (reply.user.payload, reply.user.private) == (
                payload,
                self.world.account(user).private,
            )
            if self.world.payloads.get(user, b"") != payload:
                self.world.log.expect("USER_UPDATED", user)
            self.world.payloads[user] = payload

    async def delete_user(self, user):
        await self.write("DeleteUser", user_id=user)
        if not self.world.is_deleted(user):
            self.world.log.expect("USER_DELETED", user)
        self.world.change_account(user, self.server, deleted=True)
        for feed_id in self.world.live_feeds("LIST", "COLLECTION"):
            if self.world.feeds[feed_id].owner == user:
                self.world.delete_feed(feed_id, self.server)
                self.reached["feeds deleted with their owners"] += 1

    async def check_relationship(self, user, target):
        world = self.world
        told = await self.server.call("GetRelationship", user_id=user, target_id=target)
        states = [world.follow_state(user, target), world.follow_state(target, user)]
        assert [_name_of(told.following), _name_of(told.followed_by)] == states
        both_live = not (world.is_deleted(user) or world.is_deleted(target))
        assert told.blocking == (both_live and (user, target) in world.blocks)
        assert told.blocked_by == (both_live and (target, user) in world.blocks)
        assert told.muting == (both_live and (user, target) in world.mutes)

    def _announce_follow(self, user, target):
        world = self.world
        if (user, target) in world.requests:
            self._expect("FOLLOW_REQUESTED", user, target)
            world.notifications.make([world.follow_act("FOLLOW_REQUEST", user, target)])
        else:
            self._expect("FOLLOWED", user, target)
            if target not in world.feeds:
                world.notifications.make([world.follow_act("FOLLOW", user, target)])

    def _expect(self, name, user, target):
        world, feed_id = self.world, ""
        # What ties a deleted user to others goes at some time during their erasure.
        is_sure = not world.is_deleted(target)
        if user in world.feeds:
            user, feed_id = world.feeds[user].owner, user
        elif target in world.feeds:
            target, feed_id = "", target
        world.log.expect(name, user, target, feed=feed_id, is_sure=is_sure)

    async def _update_follow(self, user, target, **changes):
        """The follow, or None if the write was refused."""
        follow = self.world.follows.get((user, target))
        statuses = ["OK" if follow else "FAILED_PRECONDITION"]
        if self.world.is_deleted(target):
            # Their followers go at some time during their erasure.
            statuses.append("FAILED_PRECONDITION")
        return await self._relate("UpdateFollow", user, target, *statuses, **changes) and follow

    async def _hide(self, method, user, target, **fields):
        status = "FAILED_PRECONDITION" if self.world.is_deleted(target) else "OK"
        return await self._relate(method, user, target, status, **fields)

    async def _relate(self, method, user, target, *statuses, **fields):
        world = self.world
        if any(it in world.feeds and world.is_deleted(it) for it in (user, target)):
            statuses = ["NOT_FOUND"]
        if user in world.feeds:
            fields |= {"user_id": world.feeds[user].owner, "feed_id": user, "target_id": target}
        elif target in world.feeds:
            fields |= {"user_id": user, "feed_id": world.spelling_of(target)}
        else:
            fields |= {"user_id": user, "target_id": target}
        return await self.write(method, list(statuses) or ["OK"], **fields)
