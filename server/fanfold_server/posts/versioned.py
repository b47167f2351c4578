"""Decides what a create with a `source_version` comes to.

A post stands while its highest create is above its highest delete. Each field of its content has
the value of its highest create or edit, and its expiry that of its highest create. Of a user's
reposts of one post, the highest stands.
"""

from dataclasses import replace
from typing import Any

from fanfold_server.events.changes import Write
from fanfold_server.events.transaction import Transaction
from fanfold_server.events.types import PostsRewritten
from fanfold_server.events.versions import ABOUT_A_POST_ID, Thing
from fanfold_server.infra.errors import AlreadyExists, PostIdTaken
from fanfold_server.posts import attachments, deferred, store
from fanfold_server.posts.delete import remove
from fanfold_server.posts.earnings import earn_affinity
from fanfold_server.posts.edit import revise
from fanfold_server.posts.model import RARE_FIELDS, Audience, Content, Draft, Link, Post, Readers
from fanfold_server.posts.reports import report_created
from fanfold_server.posts.reposts import Reposts


def things_of(
    author: int, post_id: str, reposted: Link | None
) -> list[tuple[int, Thing, str | int]]:
    """The versions that the functions here need loaded."""
    things: list[tuple[int, Thing, str | int]] = [(author, it, post_id) for it in ABOUT_A_POST_ID]
    if reposted:
        things += [(author, it, reposted.position) for it in (Thing.REPOSTED, Thing.UNREPOSTED)]
    return things


async def claim_create(
    transaction: Transaction,
    write: Write[Any],
    post_id: str,
    reposted: Link | None,
    reposts: Reposts,
) -> bool:
    """Whether this create is the post's highest, and leaves it standing."""
    versions, author, version = transaction.versions, write.user.number, _version_of(write)
    if write.user.deleted or not versions.claim(author, Thing.CREATED, post_id, version):
        return False
    ended_at = versions.highest(author, Thing.DELETED, post_id)
    if reposted:
        if not versions.claim(author, Thing.REPOSTED, reposted.position, version):
            return False
        earlier = reposts.standing(author, reposted.position)
        if earlier and earlier.post_id != post_id:
            post = await store.at_position(transaction.connection, earlier.position)
            await remove(transaction, {write: post})
        ended_at = max(ended_at, versions.highest(author, Thing.UNREPOSTED, reposted.position))
    return version > ended_at


def claim_content(
    transaction: Transaction, write: Write[Any], post_id: str, content: Content
) -> None:
    # Most posts have no labels or mentions, and the create's own version stands for those.
    for name, value in content._asdict().items():
        if value or name not in RARE_FIELDS:
            transaction.versions.claim(write.user.number, Thing(name), post_id, _version_of(write))


async def create_again(
    transaction: Transaction,
    write: Write[Any],
    draft: Draft,
    readers: Readers,
    post: Post,
    reposts: Reposts,
) -> None:
    """For a post that is stored. A higher version edits it or, if it is deleted, restores it."""
    is_gone_for_good = post.deleted and not post.is_restorable
    is_same_form = is_gone_for_good or post.is_repost == draft.content.is_blank
    if post.author != write.user.number or not is_same_form:
        write.error = PostIdTaken()
        return
    is_latest = _version_of(write) > transaction.versions.highest(
        post.author, Thing.CREATED, post.post_id
    )
    if is_latest and not is_gone_for_good and would_show_more(post.readers, readers):
        write.error = AlreadyExists("POST_ID_TAKEN", "this post is stored with another audience")
        return
    write.result, reposted = post, post.repost_of if post.is_repost else None
    # Even under a higher delete, since the expiry decides how long the post can be restored.
    if is_latest and not is_gone_for_good and draft.expire_ms != post.expire_ms:
        await store.set_expiry(transaction.connection, post.position, draft.expire_ms)
        write.result = replace(post, expire_ms=draft.expire_ms)
        write.emit(PostsRewritten([post.position]))
    if not is_gone_for_good and await claim_create(
        transaction, write, post.post_id, reposted, reposts
    ):
        fields = draft.content._asdict()
        if post.deleted:
            write.result, fields = await _restore(transaction, write, post, draft.content), {}
        if not reposted:
            await revise(transaction, {write: (write.result, fields)})
    write.confirm(PostsRewritten([post.position]))
    if not write.result.deleted:
        write.confirm(write.result.event())


async def defer_create(
    transaction: Transaction, write: Write[Any], draft: Draft, awaited: str
) -> None:
    connection, author, post_id = transaction.connection, write.user.number, draft.post_id
    arguments = deferred.to_json(draft.content._asdict()) | {
        "links": [draft.reply_to_post_id, draft.repost_of_post_id],
        "microseconds": draft.microseconds,
        "audience": draft.audience,
        "feed_ids": draft.feed_ids,
        "expire_ms": draft.expire_ms,
    }
    await deferred.defer(connection, write, deferred.Kind.CREATE, post_id, arguments, awaited)
    # The content of a post that has been deleted already must not be kept.
    deleted_at = transaction.versions.highest(author, Thing.DELETED, post_id)
    if write.user.deleted or deleted_at >= 0:
        up_to = _version_of(write) if write.user.deleted else deleted_at
        await deferred.empty(connection, [(author, post_id, up_to)])
    if write.user.deleted:
        await deferred.erase_reasons(connection, [post_id])


async def _restore(
    transaction: Transaction, write: Write[Any], post: Post, content: Content
) -> Post:
    connection = transaction.connection
    claim_content(transaction, write, post.post_id, content)
    await store.restore(connection, post, await attachments.attach(connection, post, content))
    await earn_affinity(transaction, [post], 1)
    post = await store.at_position(connection, post.position)
    write.emit(post.restore_event())
    report_created(write, post, post.readers.mentioned)
    if content.mentioned_user_ids:
        write.emit(post.audience_event())
    return post


def would_show_more(stored: Readers, asked: Readers) -> bool:
    """An audience never changes, so new content would go to the stored post's readers."""
    if stored.audience != asked.audience:
        return True
    extra = {it.number for it in stored.open_groups()} - {it.number for it in asked.open_groups()}
    return stored.audience == Audience.FEEDS and bool(extra)


def _version_of(write: Write[Any]) -> int:
    assert write.version is not None
    return write.version
