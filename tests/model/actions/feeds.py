"""Making and deleting named feeds, and changing what they hold."""

from fanfold.v1.feed_pb2 import FollowState, PostPolicy
from tests.model.actions.posts import PostActions
from tests.model.driver import outcome_of
from tests.model.model import Feed
from tests.model.sight import sights


class FeedActions(PostActions):
    async def create_feed(self, owner, kind, private, post_policy="MEMBERS"):
        """Its ID, or None if it was refused."""
        feed_id = f"{kind.lower()}-{len(self.world.feeds)}"
        fields = {
            "kind": f"FEED_KIND_{kind}",
            "visibility": f"FEED_VISIBILITY_{'PRIVATE' if private else 'PUBLIC'}",
            "post_policy": f"POST_POLICY_{post_policy}",
        }
        if not await self.write("CreateFeed", feed_id=feed_id, owner_id=owner, **fields):
            return None
        self.world.create_feed(feed_id, Feed(kind, owner, post_policy), private)
        self.world.log.expect("FEED_CREATED", owner, feed=feed_id)
        return feed_id

    async def set_post_policy(self, user, feed_id, policy):
        statuses = self._as_owner(user, feed_id)
        if await self._change(
            "UpdateFeed", statuses, user, feed_id, post_policy=f"POST_POLICY_{policy}"
        ):
            if self.world.feeds[feed_id].post_policy != policy:
                self.world.log.expect("FEED_UPDATED", user, feed=feed_id)
            self.world.feeds[feed_id].post_policy = policy

    async def delete_feed(self, user, feed_id):
        is_owner = self.world.feeds[feed_id].owner == user
        statuses = ["OK"] if is_owner else self._as_owner(user, feed_id)
        if await self._change("DeleteFeed", statuses, user, feed_id):
            if not self.world.is_deleted(feed_id):
                self.world.log.expect("FEED_DELETED", user, feed=feed_id)
            self.world.delete_feed(feed_id, self.server)

    async def add_author(self, user, feed_id, author):
        world, status = self.world, "OK"
        if world.feeds[feed_id].kind != "LIST" or world.is_deleted(author):
            status = "FAILED_PRECONDITION"
        elif world.block_stands(user, author):
            status = "PERMISSION_DENIED"
        statuses = self._as_owner(user, feed_id, [status])
        if await self._change("AddToFeed", statuses, user, feed_id, author_id=author):
            if (feed_id, author) not in world.follows:
                world.log.expect("ADDED_TO_FEED", user, author, feed=feed_id)
            world.follow(feed_id, author)

    async def remove_author(self, user, feed_id, author):
        statuses = self._as_owner(user, feed_id)
        if await self._change("RemoveFromFeed", statuses, user, feed_id, author_id=author):
            if (feed_id, author) in self.world.follows:
                is_sure = not self.world.is_deleted(author)
                self.world.log.expect(
                    "REMOVED_FROM_FEED", user, author, feed=feed_id, is_sure=is_sure
                )
            self.world.unfollow(feed_id, author)

    async def add_post(self, user, feed_id, named):
        is_collection = self.world.feeds[feed_id].kind == "COLLECTION"
        statuses = (
            self._if_visible(user, [named], "OK") if is_collection else ["FAILED_PRECONDITION"]
        )
        statuses = self._as_owner(user, feed_id, statuses)
        if await self._change("AddToFeed", statuses, user, feed_id, post_id=named.post_id):
            if named.subject not in self.world.feeds[feed_id].bookmarks:
                post_id = named.subject.post_id
                self.world.log.expect("ADDED_TO_FEED", user, post=post_id, feed=feed_id)
            self.world.bookmark(feed_id, named.subject)

    async def remove_post(self, user, feed_id, named):
        feed = self.world.feeds[feed_id]
        is_own = feed.kind == "GROUP" and user == named.author
        statuses = self._as_owner(feed.owner if is_own else user, feed_id)
        if await self._change("RemoveFromFeed", statuses, user, feed_id, post_id=named.post_id):
            if feed.bookmarks.pop(named.subject, None):
                self._expect_removal(user, feed_id, named.subject)
            if feed_id in self.world.groups_of(named):
                named.feeds.remove(feed_id)
                self._expect_removal(user, feed_id, named)
                self.reached["posts removed from groups"] += 1

    async def check_feed_info(self, viewer, feed_id):
        may, must = sights(self.world, viewer)
        asked = {"viewer_id": viewer, "feed_id": self.world.spelling_of(feed_id)}
        reply = await outcome_of(self.server.call("GetFeedInfo", **asked))
        if reply == "NOT_FOUND":
            assert not must.may_read(feed_id), f"G2: {viewer} cannot find {feed_id}"
            return
        assert may.may_read(feed_id), f"G4: {viewer} found {feed_id}, which is hidden"
        feed = self.world.feeds[feed_id]
        assert (reply.feed.feed_id, reply.feed.owner_id) == (feed_id, feed.owner)
        assert PostPolicy.Name(reply.feed.post_policy) == f"POST_POLICY_{feed.post_policy}"
        state = self.world.follow_state(viewer, feed_id)
        assert FollowState.Name(reply.following) == f"FOLLOW_STATE_{state}"

    def _expect_removal(self, user, feed_id, post):
        # A deleted post may have left the feed already.
        is_sure = not (post.is_gone or self.world.is_deleted(post.author))
        self.world.log.expect(
            "REMOVED_FROM_FEED", user, post=post.post_id, feed=feed_id, is_sure=is_sure
        )

    def _as_owner(self, user, feed_id, statuses=("OK",)):
        if self.world.is_deleted(feed_id):
            return ["NOT_FOUND"]
        return statuses if self.world.feeds[feed_id].owner == user else ["PERMISSION_DENIED"]

    async def _change(self, method, statuses, user, feed_id, **fields):
        spelling = self.world.spelling_of(feed_id)
        return await self.write(method, statuses, user_id=user, feed_id=spelling, **fields)
