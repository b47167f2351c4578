"""Deleting posts: by their author, by undoing a repost, or by a moderator's take-down."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from fanfold_server.events.changes import Write
from fanfold_server.events.transaction import Transaction
from fanfold_server.events.types import PostDeleted, PostsRewritten
from fanfold_server.events.versions import ABOUT_A_POST_ID, Thing
from fanfold_server.infra.errors import PostNotFound
from fanfold_server.posts import deferred, store
from fanfold_server.posts.changes import PostChange, load_versions, lock_own
from fanfold_server.posts.deferred import DeferredWrite, Kind
from fanfold_server.posts.earnings import earn_affinity
from fanfold_server.posts.model import Post
from fanfold_server.posts.reports import report_deleted
from fanfold_server.posts.reposts import Reposts, reposting


class _Removal(PostChange):
    def reaches_far(self) -> bool:
        # The reposts of a deleted post go with it.
        return True


class DeletePost(_Removal):
    user_field = "author_id"

    @staticmethod
    async def apply(transaction: Transaction, writes: Sequence[Write[PostChange]]) -> None:
        await load_versions(transaction, writes)
        versions, removals, emptied = transaction.versions, {}, []
        for write, post in (await lock_own(transaction, writes)).items():
            author, post_id = write.user.number, write.change.post_id
            if write.version is None:
                assert post
                if write.earlier:
                    write.confirm(post.event())
                else:
                    removals[write] = post
            elif not write.user.deleted:
                if post:
                    write.confirm(PostsRewritten([post.position]))
                if versions.claim(author, Thing.DELETED, post_id, write.version):
                    emptied.append((author, post_id, write.version))
                    removals |= {write: post} if post else {}
        await deferred.empty(transaction.connection, emptied)
        await remove(transaction, removals)

    def content(self) -> tuple[object, ...]:
        return "delete", self.post_id, ""


class UndoRepost(_Removal):
    @staticmethod
    async def apply(transaction: Transaction, writes: Sequence[Write[PostChange]]) -> None:
        connection, versions, originals = transaction.connection, transaction.versions, {}
        subjects = await store.subjects(connection, [(it.change.post_id, 0) for it in writes])
        for write in writes:
            post_id = write.change.post_id
            if write.earlier:
                if write.earlier.outcome:
                    write.confirm(PostDeleted(int(write.earlier.outcome)))
            elif write.user.deleted:
                continue
            elif subject := subjects.get((post_id, 0)):
                originals[write] = write.user.number, subject.link.position
            elif write.version is None:
                write.error = PostNotFound()
            else:
                await deferred.defer(connection, write, Kind.UNDO_REPOST, post_id, {})

        reposts, positions = await Reposts.load(connection, originals.values()), {}
        await versions.load(
            (user, Thing.UNREPOSTED, original)
            for write, (user, original) in originals.items()
            if write.version is not None
        )
        for write, (user, original) in originals.items():
            is_latest = write.version is None or versions.claim(
                user, Thing.UNREPOSTED, original, write.version
            )
            if is_latest and (repost := reposts.standing(user, original)):
                positions[write], write.outcome = repost.position, str(repost.position)
        posts = await store.at_positions(connection, list(positions.values()))
        await remove(transaction, {write: posts[at] for write, at in positions.items()})

    def content(self) -> tuple[object, ...]:
        return "undo", self.post_id, ""

    def owned(self) -> Sequence[Hashable]:
        return [reposting(self.user_id)]


class TakeDownPost(_Removal):
    takes_deleted_user = True

    @staticmethod
    async def apply(transaction: Transaction, writes: Sequence[Write[PostChange]]) -> None:
        connection, removals = transaction.connection, {}
        positions = await store.positions_of(connection, [it.change.post_id for it in writes])
        posts = await store.at_positions(connection, list(positions.values()))
        for write in writes:
            if position := positions.get(write.change.post_id):
                removals[write] = posts[position]
            else:
                write.error = PostNotFound()
        # It changes the author's affinities, and so needs their lock.
        await transaction.admit_as({write: post.author_id for write, post in removals.items()})
        await remove(transaction, removals)


async def remove(transaction: Transaction, posts: Mapping[Write[Any], Post]) -> None:
    """Deletes each write's post, and takes back the affinity that it earned.

    A write with a version deletes only a post that was created at a lower one, and a create with a
    higher version can bring that post back.
    """
    versioned = [post for write, post in posts.items() if write.version is not None]
    await transaction.versions.load(
        (post.author, thing, post.post_id) for post in versioned for thing in ABOUT_A_POST_ID
    )
    removed = {
        write: replace(post, deleted=True, is_restorable=write.version is not None)
        for write, post in posts.items()
        if write.version is None or await _give_up_versions(transaction, post, write.version)
    }
    rows = {post.position: post.is_restorable for post in removed.values()}
    gone, _ = await store.delete(transaction.connection, rows)
    await earn_affinity(transaction, [it for it in removed.values() if it.position in gone], -1)
    for write, post in removed.items():
        (write.emit if post.position in gone else write.confirm)(post.event())
        if post.position in gone:
            report_deleted(write, post)
        if post.content.mentioned_user_ids:
            write.emit(post.audience_event())


async def _give_up_versions(transaction: Transaction, post: Post, version: int) -> bool:
    """False if a delete with this version does not apply to the post."""
    versions, author, post_id = transaction.versions, post.author, post.post_id
    if post.deleted or version < versions.highest(author, Thing.CREATED, post_id):
        return False
    for name, value in post.content._asdict().items():
        if (edited_at := versions.forget(author, Thing(name), post_id)) > version:
            # That edit belongs to a create which is still to come.
            arguments = deferred.to_json({name: value})
            edit = DeferredWrite(post_id, author, Kind.EDIT, post_id, edited_at, arguments)
            await deferred.add(transaction.connection, edit)
    return True
