"""Creating, editing and deleting posts."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from fanfold_server.events import requests, users
from fanfold_server.events.transaction import Change, Writes
from fanfold_server.events.users import Account
from fanfold_server.infra.cluster import clock
from fanfold_server.infra.errors import (
    AlreadyReposted,
    FailedPrecondition,
    MediaNotConfigured,
    PermissionDenied,
    PostNotFound,
    RequestIdReused,
    UserDeleted,
)
from fanfold_server.infra.postgres.database import Connection
from fanfold_server.infra.queues import Queue
from fanfold_server.infra.settings import Settings
from fanfold_server.jobs import store as jobs
from fanfold_server.jobs.model import JobKind
from fanfold_server.media import uploads
from fanfold_server.posts import limits
from fanfold_server.posts import store as posts
from fanfold_server.posts.model import Draft, Link, Post
from fanfold_server.reactions import store as reactions


class PostWrites(Writes):
    async def create(self, draft: Draft, request_id: str) -> Post:
        require_a_bucket_for(upload_ids := draft.content.upload_ids, self.settings)
        if draft.reply_to_post_id or draft.repost_of_post_id or upload_ids or draft.microseconds:
            post = await self._create_with_references(draft, request_id)
        else:
            post = await self._create_alone(draft, request_id)
        if not post.deleted:
            await self._show(self.caches.fanout.publish(post))
        return post

    async def edit(
        self, author_id: str, post_id: str, changes: Mapping[str, Any], request_id: str
    ) -> Post:
        """`changes` has fields of the content."""
        async with self._change(
            author_id, request_id, "edit", post_id, changes, actor_field="author_id"
        ) as change:
            post = await _lock_own(change, post_id)
            if change.is_new:
                if post.deleted:
                    raise PostNotFound
                new_ids = {*post.content._replace(**changes).upload_ids} - {
                    *post.content.upload_ids
                }
                require_a_bucket_for(() if post.is_repost else new_ids, self.settings)
                post = await edit_content(change, post, changes)
        await self._show(self.caches.posts.show_edit(post.position))
        return post

    async def delete(self, author_id: str, post_id: str, request_id: str) -> None:
        async with self._change(
            author_id, request_id, "delete", post_id, actor_field="author_id"
        ) as change:
            post = await _lock_own(change, post_id)
            if change.is_new:
                await self._delete(change, post)
        await self._show(self.caches.posts.tombstone(post.position))

    async def undo_repost(self, user_id: str, post_id: str, request_id: str) -> None:
        async with self._change(user_id, request_id, "undo", post_id) as change:
            connection, user, undone = change.connection, change.user.number, change.write.outcome
            if change.is_new:
                if (subject := await posts.subject(connection, post_id, user)) is None:
                    raise PostNotFound
                if repost := await posts.repost_by(connection, user, subject.link.position):
                    await self._delete(change, repost)
                    await requests.set_outcome(
                        connection, user, request_id, undone := str(repost.position)
                    )
        if undone:
            await self._show(self.caches.posts.tombstone(int(undone)))

    async def take_down(self, post_id: str) -> None:
        async with self.database.transaction() as connection:
            if (position := await posts.position_of(connection, post_id)) is None:
                raise PostNotFound
            post = await posts.at_position(connection, position)
            # It changes the author's affinities, which an import does under this lock too.
            await users.lock(connection, [post.author_id])
            if await remove(connection, post, self.settings):
                now = await clock.next_position(connection)
                await jobs.add(connection, now, Queue.SMALL, JobKind.POST, position=post.position)
        await self._show(self.caches.posts.tombstone(post.position))

    async def _delete(self, change: Change, post: Post) -> None:
        if await remove(change.connection, post, self.settings):
            await change.add_job(Queue.SMALL, JobKind.POST, position=post.position)

    async def _create_alone(self, draft: Draft, request_id: str) -> Post:
        """One statement, unless the author is new or the call is a retry."""
        routing = routing_of(self.settings)
        async with self.database.connection() as connection:
            while not (post := await posts.create(connection, draft, request_id, routing)):
                await users.ensure(connection, [draft.author_id])
                author = await users.pin(connection, draft.author_id)
                if earlier := await _earlier(connection, author, draft, request_id):
                    return earlier
        return post

    async def _create_with_references(self, draft: Draft, request_id: str) -> Post:
        """For a post that names other posts or uploads, or has its own time."""
        async with self.database.transaction() as connection:
            await users.ensure(connection, [draft.author_id])
            # The lock makes a concurrent retry, or a second repost, wait and then find this one.
            author = (await users.lock(connection, [draft.author_id]))[draft.author_id]
            if earlier := await _earlier(connection, author, draft, request_id):
                return earlier
            parent = await _link(connection, author.number, "reply_to_post_id", draft)
            original = await _link(connection, author.number, "repost_of_post_id", draft)
            if original and draft.content.is_blank:
                repost = await posts.repost_by(connection, author.number, original.position)
                if repost and draft.post_id in ("", repost.post_id):
                    await _remember(connection, draft, request_id, repost)
                    return repost
                if repost:
                    raise AlreadyReposted
            post = await posts.create(
                connection, draft, request_id, routing_of(self.settings), parent, original
            )
            if post is None:
                raise RequestIdReused
            post = await uploads.attach_to_new(connection, post)
            await reactions.earn_by(connection, post, 1, self.settings.affinity_half_life_days)
        return post


def routing_of(settings: Settings) -> posts.Routing:
    return posts.Routing(settings.celebrity_threshold, settings.fanout_chunk)


def require_a_bucket_for(upload_ids: Collection[str], settings: Settings) -> None:
    if upload_ids and not settings.s3_bucket:
        raise MediaNotConfigured


async def edit_content(change: Change, post: Post, fields: Mapping[str, Any]) -> Post:
    if post.is_repost:
        raise FailedPrecondition("IS_A_REPOST", "a repost has no content to edit")
    content = limits.whole(post.content._replace(**fields))
    content = await uploads.attach(change.connection, post, content)
    if content == post.content:
        return post
    await posts.edit(change.connection, post.position, content)
    await change.add_job(Queue.SMALL, JobKind.EDIT, position=post.position)
    return await posts.at_position(change.connection, post.position)


async def _earlier(
    connection: Connection, author: Account, draft: Draft, request_id: str
) -> Post | None:
    """For a retry, the first call's reply, whatever has happened to the post since."""
    if author.deleted:
        raise UserDeleted("author_id")
    write = await requests.recall(connection, author.number, request_id, posts.fingerprint(draft))
    if write is None:
        return None
    post = await posts.at_position(connection, int(write.outcome or write.position))
    content = await uploads.filled_in(connection, draft.content)
    return replace(post, content=content, counts={}, edit_time=None)


async def _remember(connection: Connection, draft: Draft, request_id: str, found: Post) -> None:
    """The call stored nothing, but its retry must not either, even after an undo."""
    if request_id:
        await requests.claim(connection, found.author, request_id, posts.fingerprint(draft))
        await requests.set_outcome(connection, found.author, request_id, str(found.position))


async def _link(connection: Connection, author: int, field: str, draft: Draft) -> Link | None:
    if not (post_id := getattr(draft, field)):
        return None
    subject = await posts.subject(connection, post_id, author)
    if subject is None or not subject.is_visible:
        raise PostNotFound(field)
    if field == "repost_of_post_id" and subject.is_anothers_private_post:
        raise FailedPrecondition("POST_IS_PRIVATE", "a private account's post cannot be passed on")
    return subject.link


def owned(post: Post | None, author_id: str) -> Post:
    if post is None:
        raise PostNotFound
    if post.author_id != author_id:
        raise PermissionDenied("NOT_THE_AUTHOR", "only a post's author can change it")
    return post


async def _lock_own(change: Change, post_id: str) -> Post:
    """A post that is hidden from the user is not found, whoever wrote it."""
    post = await posts.lock(change.connection, post_id)
    if post and post.author != change.user.number:
        subject = await posts.subject(change.connection, post_id, change.user.number)
        post = post if subject and subject.is_visible else None
    return owned(post, change.user.user_id)


async def remove(
    connection: Connection, post: Post, settings: Settings, restorable: bool = False
) -> bool:
    """Deletes a post, and takes back the affinity that it earned. False if it was gone."""
    deleted, _ = await posts.delete(connection, [post.position], restorable)
    if deleted:
        await reactions.earn_by(connection, post, -1, settings.affinity_half_life_days)
    return bool(deleted)
