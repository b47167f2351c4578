"""Writing posts, and reacting to them."""

from tests.model.actions.base import Base
from tests.model.model import Stage
from tests.model.sight import sights


def _fields_of(post):
    return {"author_id": post.author, "post_id": post.post_id, "text": post.text}


class PostActions(Base):
    async def post(self, author, parent=None, original=None, is_repost=False):
        """With a parent it is a reply, and with an original a quote. None if it was refused."""
        post = self.world.draft(author, parent, original, is_repost)
        fields = _fields_of(post)
        for name, link in {"reply_to_post_id": parent, "repost_of_post_id": original}.items():
            fields[name] = link.post_id if link else ""
        status = "OK"
        if original:
            owner = post.original.author
            if owner != author and self.world.account(owner).private:
                status = "FAILED_PRECONDITION"
            elif is_repost and self.world.repost_by(author, post.original):
                status = "ALREADY_EXISTS"
        statuses = self._if_visible(author, [it for it in (parent, original) if it], status)
        if await self.write("CreatePost", statuses, **fields) is None:
            return None
        self.world.add(post, Stage.COMMITTED)
        return post

    async def repost(self, author, original):
        return await self.post(author, original=original, is_repost=True)

    async def ask_again_for(self, repost):
        author, original = repost.author, repost.original
        is_private = original.author != author and self.world.account(original.author).private
        statuses = self._if_visible(
            author, [original], "FAILED_PRECONDITION" if is_private else "OK"
        )
        fields = {"author_id": author, "repost_of_post_id": original.post_id}
        if reply := await self.write("CreatePost", statuses, **fields):
            assert reply.post.post_id == repost.post_id, f"G1: {repost} was made twice"

    async def undo_repost(self, user, named):
        if await self.write("UndoRepost", user_id=user, post_id=named.post_id) and (
            repost := self.world.repost_by(user, named.subject)
        ):
            self.world.delete(repost)

    async def edit(self, post):
        status = "NOT_FOUND" if post.deleted else "FAILED_PRECONDITION" if post.is_repost else "OK"
        post.edits += 1
        fields = _fields_of(post) | {"text": post.text or "a repost has none"}
        if reply := await self.write("EditPost", [status], **fields):
            assert reply.post.text == post.text
        else:
            post.edits -= 1

    async def delete(self, post):
        if await self.write("DeletePost", author_id=post.author, post_id=post.post_id):
            self.world.delete(post)

    async def take_down(self, post):
        await self.server.call("TakeDownPost", post_id=post.post_id)
        self.world.delete(post)

    async def react(self, user, named, kind):
        statuses = self._if_visible(user, [named], "OK")
        if await self.write("React", statuses, user_id=user, post_id=named.post_id, kind=kind):
            self.world.react(user, named.subject, kind)

    async def unreact(self, user, named):
        if await self.write("Unreact", user_id=user, post_id=named.post_id):
            self.world.react(user, named.subject, "")

    async def hold_commit(self, author):
        """Only a plain post can be held: any other write would lock its author's row."""
        self.held_post = self.world.draft(author)
        self.world.add(self.held_post, Stage.UNCOMMITTED)
        await self.driver.hold_commit(self._held_fields())

    async def release_commit(self):
        fields, post, self.held_post = self._held_fields(), self.held_post, None
        outcomes = await self.driver.release_commit()
        reply, again = sorted(outcomes, key=lambda it: isinstance(it, str))
        assert not isinstance(reply, str), f"G1: a held post ended as {outcomes}"
        expected = "FAILED_PRECONDITION" if self.world.is_deleted(post.author) else reply
        assert again == expected, "G1: a concurrent retry got another reply"
        self.writes.append(("CreatePost", fields, reply))
        post.stage = Stage.COMMITTED
        self.reached["commits overtaken"] += post.order < len(self.world.posts) - 1

    def _held_fields(self):
        return _fields_of(self.held_post) | {"request_id": f"held-{self.held_post.post_id}"}

    def _if_visible(self, user, posts, status):
        """The statuses allowed to a write that names these posts."""
        return {
            status if all(map(sight.by_id, posts)) else "NOT_FOUND"
            for sight in sights(self.world, user)
        }
