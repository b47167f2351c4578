"""Versioned creates, edits and deletes.

A post stands while its highest create is above its highest delete, and each field of its content
has the highest create's or edit's value. A post that has lost is stored all the same, as deleted,
so that its replies have something to answer.
"""

from collections.abc import Mapping
from typing import Any

from fanfold_server.events import versions
from fanfold_server.events.transaction import Change
from fanfold_server.events.versions import Thing
from fanfold_server.infra.errors import PostIdTaken
from fanfold_server.infra.queues import Queue
from fanfold_server.infra.settings import Settings
from fanfold_server.jobs.model import JobKind
from fanfold_server.media import uploads
from fanfold_server.posts import deferred
from fanfold_server.posts import store as posts
from fanfold_server.posts.arriving import join, make_way
from fanfold_server.posts.create import owned, remove, routing_of
from fanfold_server.posts.deferred import DeferredWrite, Kind, to_json
from fanfold_server.posts.edit import claim_every_field, set_content
from fanfold_server.posts.model import Draft, Link, Post
from fanfold_server.posts.old_holding import ReplayedWrites, link_or_hold, release_for
from fanfold_server.reactions import store as reactions


class ReplayedPosts(ReplayedWrites):
    async def create(self, draft: Draft, version: int) -> Post | None:
        """None if it is held."""
        async with self._acting(draft.author_id) as change:
            stored = await posts.lock(change.connection, draft.post_id)
            if stored:
                post = await self._create_again(change, stored, draft, version)
            elif links := await _links(change, draft, version):
                post = await self._create_anew(change, draft, version, *links)
            else:
                return None
        for position in [*change.removed, post.position] if stored else change.removed:
            await self._show(self.caches.posts.forget(position))
        if not post.deleted:
            await self._show(self.caches.fanout.publish(post))
        return post

    async def edit(
        self, author_id: str, post_id: str, fields: Mapping[str, Any], version: int
    ) -> Post | None:
        """None if it is held, or the post is deleted."""
        async with self._acting(author_id) as change:
            connection, author = change.connection, change.user.number
            deleted_at = await versions.highest(connection, author, Thing.DELETED, post_id)
            write = DeferredWrite(post_id, author, Kind.EDIT, post_id, version, to_json(fields))
            if change.user.deleted or version <= deleted_at:
                return None
            if not await link_or_hold(connection, write):
                return None
            post = owned(await posts.lock(connection, post_id), author_id)
            if post.is_restorable:
                await deferred.add(connection, write)
            if post.deleted:
                return None
            post = await set_content(change, post, fields, version)
        await self._show(self.caches.posts.show_edit(post.position))
        return post

    async def delete(self, author_id: str, post_id: str, version: int) -> None:
        async with self._acting(author_id) as change:
            connection, author = change.connection, change.user.number
            if post := await posts.lock(connection, post_id):
                owned(post, author_id)
            if change.user.deleted:
                return
            if await versions.claim(connection, author, Thing.DELETED, post_id, version):
                await deferred.empty(connection, author, post_id, version)
                await _remove(change, post, version, self.settings)
        if post:
            await self._show(self.caches.posts.forget(post.position))

    async def undo_repost(self, user_id: str, post_id: str, version: int) -> None:
        async with self._acting(user_id) as change:
            connection, user = change.connection, change.user.number
            write = DeferredWrite(post_id, user, Kind.UNDO_REPOST, post_id, version, {})
            if change.user.deleted or not (original := await link_or_hold(connection, write)):
                return
            if await versions.claim(connection, user, Thing.UNREPOSTED, original.position, version):
                repost = await posts.repost_by(connection, user, original.position)
                await _remove(change, repost, version, self.settings)
        for position in change.removed:
            await self._show(self.caches.posts.forget(position))

    async def _create_anew(
        self, change: Change, draft: Draft, version: int, parent: Link | None, original: Link | None
    ) -> Post:
        connection = change.connection
        reposted = original if draft.content.is_blank else None
        stands = await _claim_create(change, draft.post_id, reposted, version, self.settings)
        links = [link for link in (parent, reposted) if link]
        stand_in = await make_way(connection, draft.post_id, links)
        post = await posts.create(
            *(connection, draft, "", routing_of(self.settings), parent, original),
            deleted=not stands,
            first_reply=stand_in.first_reply if stand_in else None,
        )
        assert post, "the author is stored, and there is no request ID"
        if stand_in:
            change.removed += await join(
                connection, {stand_in.position: (reposted or post).position}
            )
        if stands:
            await claim_every_field(change, post, version)
            post = await uploads.attach_to_new(connection, post)
            await reactions.earn_by(connection, post, 1, self.settings.affinity_half_life_days)
        await release_for(change, post.post_id)
        return post

    async def _create_again(self, change: Change, post: Post, draft: Draft, version: int) -> Post:
        if post.author != change.user.number:
            raise PostIdTaken
        if post.deleted and not post.is_restorable:
            return post
        if post.is_repost != draft.content.is_blank:
            raise PostIdTaken
        reposted = post.repost_of if post.is_repost else None
        if not await _claim_create(change, post.post_id, reposted, version, self.settings):
            return post
        if not post.deleted:
            fields = draft.content._asdict()
            return post if reposted else await set_content(change, post, fields, version)
        connection = change.connection
        await claim_every_field(change, post, version)
        await posts.restore(connection, post, await uploads.attach(connection, post, draft.content))
        await reactions.earn_by(connection, post, 1, self.settings.affinity_half_life_days)
        await change.add_job(Queue.LARGE, JobKind.RESTORE, position=post.position)
        await release_for(change, post.post_id)
        post = await posts.at_position(connection, post.position)
        return post if reposted else await set_content(change, post, {}, version)


async def _links(
    change: Change, draft: Draft, version: int
) -> tuple[Link | None, Link | None] | None:
    """The parent and the original. None if the write has been held for one."""
    connection, author, post_id = change.connection, change.user.number, draft.post_id
    arguments = to_json(draft.content._asdict()) | {
        "links": (named := [draft.reply_to_post_id, draft.repost_of_post_id]),
        "microseconds": draft.microseconds,
    }
    links: list[Link | None] = []
    for awaited in named:
        write = DeferredWrite(awaited, author, Kind.CREATE, post_id, version, arguments)
        links.append(await link_or_hold(connection, write) if awaited else None)
        if awaited and not links[-1]:
            deleted_at = await versions.highest(connection, author, Thing.DELETED, post_id)
            await deferred.empty(
                connection, author, post_id, version if change.user.deleted else deleted_at
            )
            return None
    return links[0], links[1]


async def _claim_create(
    change: Change, post_id: str, reposted: Link | None, version: int, settings: Settings
) -> bool:
    """Whether this create is the post's highest, and leaves it standing."""
    connection, author = change.connection, change.user.number
    if change.user.deleted:
        return False
    if not await versions.claim(connection, author, Thing.CREATED, post_id, version):
        return False
    ended_at = await versions.highest(connection, author, Thing.DELETED, post_id)
    if reposted:
        # A user has one repost of a post, so each ends those before it.
        if not await versions.claim(connection, author, Thing.REPOSTED, reposted.position, version):
            return False
        standing = await posts.repost_by(connection, author, reposted.position)
        if standing and standing.post_id != post_id:
            await _remove(change, standing, version, settings)
        undone_at = await versions.highest(connection, author, Thing.UNREPOSTED, reposted.position)
        ended_at = max(ended_at, undone_at)
    return version > ended_at


async def _remove(change: Change, post: Post | None, version: int, settings: Settings) -> None:
    """Unless it was created after this version."""
    connection = change.connection
    if not post or post.deleted:
        return
    if version < await versions.highest(connection, post.author, Thing.CREATED, post.post_id):
        return
    for name, value in post.content._asdict().items():
        edited_at = await versions.forget(connection, post.author, Thing(name), post.post_id)
        if edited_at > version:
            # It belongs to a create that is still to come.
            write = post.post_id, post.author, Kind.EDIT, post.post_id, edited_at
            await deferred.add(connection, DeferredWrite(*write, to_json({name: value})))
    await remove(connection, post, settings, restorable=True)
    await change.add_job(Queue.SMALL, JobKind.POST, position=post.position)
    change.removed.append(post.position)
