"""Writing posts, and reacting to them."""

from tests.model.actions.base import Base
from tests.model.items import check_counts
from tests.model.model import Stage
from tests.model.notifications import Act, acts_of
from tests.model.sight import sights


def _fields_of(post):
    """Those that an edit takes too."""
    _, alt_text, labels, mentions = post.content
    picture = {"url": "https://example.com/a", "content_type": "image/png", "alt_text": alt_text}
    return {
        "author_id": post.author,
        "post_id": post.post_id,
        "text": post.text,
        "attachments": [] if alt_text is None else [picture],
        "labels": labels,
        "mentioned_user_ids": mentions,
    }


class PostActions(Base):
    async def post(self, author, parent=None, original=None, is_repost=False, **details):
        """With a parent it is a reply, and with an original a quote. None if it was refused."""
        post = self.world.draft(author, parent, original, is_repost, **details)
        fields = self._new_fields(post, details)
        for name, link in {"reply_to_post_id": parent, "repost_of_post_id": original}.items():
            fields[name] = link.post_id if link else ""
        status = "OK"
        if original:
            if not self._may_share(author, post.original):
                status = "FAILED_PRECONDITION"
            elif is_repost and self.world.repost_by(author, post.original):
                status = "ALREADY_EXISTS"
        statuses = self._if_visible(author, [it for it in (parent, original) if it], status)
        # Nothing says which of several reasons is given.
        may, must = sights(self.world, author)
        if any(self._refusals_of_feeds(post, may)):
            statuses.discard("OK")
        statuses.update(self._refusals_of_feeds(post, must))
        if await self.write("CreatePost", statuses, **fields) is None:
            return None
        self.world.add(post, Stage.COMMITTED)
        self._announce(post)
        self.reached["posts pulled from a group"] += bool(post.pulled - {author})
        self.reached["posts both pushed and pulled"] += 0 < len(post.pulled) < len(post.sources)
        return post

    def _refusals_of_feeds(self, post, sight):
        world = self.world
        if post.parent and post.root.audience == "FEEDS" and not sight.admits(post.root):
            yield "PERMISSION_DENIED" if post.parent.author == post.author else "NOT_FOUND"
        if post.audience == "PUBLIC" and world.has_private(post.feeds):
            yield "INVALID_ARGUMENT"
        if post.audience == "FEEDS" and not post.feeds:
            yield "INVALID_ARGUMENT"
        for feed_id in post.feeds:
            if world.is_deleted(feed_id):
                yield "NOT_FOUND"
            if world.feeds[feed_id].kind != "GROUP":
                yield "FAILED_PRECONDITION"
            if not self.may_post_to(post.author, feed_id, sight.is_generous):
                yield "PERMISSION_DENIED"

    def may_post_to(self, author, feed_id, generous=False):
        feed, is_member = self.world.feeds[feed_id], (author, feed_id) in self.world.follows
        # A deleted owner's blocks go at some time during their erasure.
        may_be_lifted = generous and self.world.is_deleted(feed.owner)
        is_let_in = is_member or may_be_lifted or (feed.owner, author) not in self.world.blocks
        policies = {"ANYONE": is_let_in, "MEMBERS": is_member, "OWNER": False}
        return author == feed.owner or policies[feed.post_policy]

    async def repost(self, author, original, **details):
        return await self.post(author, original=original, is_repost=True, **details)

    async def ask_again_for(self, repost):
        author, original = repost.author, repost.original
        status = "OK" if self._may_share(author, original) else "FAILED_PRECONDITION"
        statuses = self._if_visible(author, [original], status)
        fields = {"author_id": author, "repost_of_post_id": original.post_id}
        if reply := await self.write("CreatePost", statuses, **fields):
            assert reply.post.post_id == repost.post_id, f"G1: {repost} was made twice"

    async def retry_making(self, post):
        made = (it for it in self.writes if it[0] == "CreatePost")
        await self.retry(*next(it for it in made if it[1].get("post_id") == post.post_id))

    async def undo_repost(self, user, named):
        if await self.write("UndoRepost", user_id=user, post_id=named.post_id) and (
            repost := self.world.repost_by(user, named.subject)
        ):
            self._note_deletion(repost)

    async def edit(self, post, content=None):
        """With no content it replaces only the text."""
        is_hidden = post.is_gone or self.is_hidden_from_its_author(post)
        status = "NOT_FOUND" if is_hidden else "FAILED_PRECONDITION" if post.is_repost else "OK"
        before = post.content
        adds_mentions = content and not set(content.mentions) <= set(before.mentions)
        if status == "OK" and adds_mentions and not sights(self.world, post.author)[0].admits(post):
            status = "PERMISSION_DENIED"
        post.edits, post.content = post.edits + 1, content or before
        fields = _fields_of(post) | {"text": post.text or "a repost has none"}
        fields["update_mask"] = {"paths": ["*" if content else "text"]}
        if reply := await self.write("EditPost", [status], **fields):
            assert reply.post.text == post.text
            self.world.log.expect("POST_EDITED", post.author, post=post.post_id)
            old, new = (acts_of(post, it.mentions) for it in (before, post.content))
            self.world.notifications.undo([act for act in old if act not in new])
            self.world.notifications.make([act for act in new if act not in old], post)
        else:
            post.edits, post.content = post.edits - 1, before

    async def delete(self, post):
        if await self.write("DeletePost", author_id=post.author, post_id=post.post_id):
            self._note_deletion(post)

    async def take_down(self, post):
        await self.server.call("TakeDownPost", post_id=post.post_id)
        self._note_deletion(post)

    async def react(self, user, named, kind, began=None):
        """`began` is a tick of the log, for a reaction whose commit is held."""
        statuses = self._if_visible(user, [named], "OK")
        fields = {"user_id": user, "post_id": named.post_id, "kind": kind}
        if reply := await self.write("React", statuses, **fields):
            self._note_reaction(user, named.subject, kind, began)
            if began is None:
                self._check_counts_left(reply, named.subject)

    async def unreact(self, user, named):
        if reply := await self.write("Unreact", user_id=user, post_id=named.post_id):
            self._note_reaction(user, named.subject, "")
            status = "OK" if reply.HasField("counts") else "NOT_FOUND"
            assert status in self._if_visible(user, [named], "OK"), f"G4: the counts of {named}"
            if status == "OK":
                self._check_counts_left(reply, named.subject)

    async def hold_commit(self, author, **details):
        """A post in a group locks its author's row, so they can write nothing until its release."""
        post = self.held_post = self.world.draft(author, **details)
        self.held_fields = self._new_fields(post, details) | {"request_id": f"held-{post.post_id}"}
        self.world.add(post, Stage.UNCOMMITTED)
        await self.driver.hold_commit(self.held_fields)

    async def release_commit(self):
        fields, post, self.held_post = self.held_fields, self.held_post, None
        outcomes = await self.driver.release_commit()
        reply, again = sorted(outcomes, key=lambda it: isinstance(it, str))
        assert not isinstance(reply, str), f"G1: a held post ended as {outcomes}"
        expected = "FAILED_PRECONDITION" if self.world.is_deleted(post.author) else reply
        assert again == expected, "G1: a concurrent retry got another reply"
        self.writes.append(("CreatePost", fields, reply))
        post.stage = Stage.COMMITTED
        self._announce(post)
        self.reached["commits overtaken"] += post.order < len(self.world.posts) - 1

    def _announce(self, post):
        self.world.log.expect("POST_CREATED", post.author, post=post.post_id)
        self.world.notifications.make(acts_of(post, post.content.mentions), post)

    def _check_counts_left(self, reply, post):
        # What a deleted user did is uncounted at some time during their erasure.
        if not self.world.awaiting_erasure():
            check_counts(reply.counts, post, self.world)
            self.reached["counts given by a reaction"] += 1

    def _note_deletion(self, post, began=None):
        world = self.world
        if not post.deleted:
            # It may have gone with its author, or with the post that it reposts.
            is_sure = not any(
                it.deleted or world.is_deleted(it.author) for it in (post, post.subject)
            )
            world.log.expect(
                "POST_DELETED", post.author, post=post.post_id, is_sure=is_sure, began=began
            )
        world.delete(post)

    def _note_reaction(self, user, post, kind, began=None):
        world, act = self.world, Act(user, post.author, "REACTION", post)
        if kind != (before := world.reactions.get((user, post), "")):
            change = "CHANGED" if kind and before else "ADDED" if kind else "REMOVED"
            world.log.expect(f"REACTION_{change}", user, post=post.post_id, began=began)
            if not before:
                world.notifications.make([act], post, began)
            elif not kind:
                world.notifications.undo([act])
        world.react(user, post, kind)

    def _new_fields(self, post, details):
        return _fields_of(post) | {
            "audience": f"AUDIENCE_{details.get('audience') or 'UNSPECIFIED'}",
            "feed_ids": list(map(self.world.spelling_of, post.feeds)),
            **self.ending_at(post.expire_ms),
        }

    def _may_share(self, user, original):
        is_public = original.audience == original.root.audience == "PUBLIC"
        return original.author == user or (
            is_public and not self.world.account(original.author).private
        )

    def _if_visible(self, user, posts, status):
        """The statuses allowed to a write that names these posts."""
        return {
            status if all(map(sight.by_id, posts)) else "NOT_FOUND"
            for sight in sights(self.world, user)
        }
