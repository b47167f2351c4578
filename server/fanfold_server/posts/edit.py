"""Editing the content of posts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fanfold_server.events.changes import Write
from fanfold_server.events.transaction import Transaction
from fanfold_server.events.types import PostEdited
from fanfold_server.events.versions import Thing
from fanfold_server.infra.errors import (
    FailedPrecondition,
    InvalidArgument,
    PermissionDenied,
    PostNotFound,
)
from fanfold_server.posts import attachments, deferred, limits, store
from fanfold_server.posts.changes import PostChange, load_versions, lock_own
from fanfold_server.posts.deferred import OTHER_EDITS, DeferredWrite, Kind
from fanfold_server.posts.model import RARE_FIELDS, Audience, Content, Post
from fanfold_server.posts.reports import report_edited

# Some fields of a post's content, by name.
Fields = Mapping[str, Any]


@dataclass
class EditPost(PostChange):
    """Its result is the Post, or None for a versioned edit that is deferred or too late."""

    fields: Fields
    user_field = "author_id"

    @staticmethod
    async def apply(transaction: Transaction, writes: "Sequence[Write[EditPost]]") -> None:
        await load_versions(transaction, writes)
        edits, timely = {}, [write for write in writes if not _is_too_late(transaction, write)]
        for write, post in (await lock_own(transaction, timely)).items():
            with write:
                if await _applies(transaction, write, post) and post:
                    edits[write] = post, write.change.fields
        await revise(transaction, edits)

    def content(self) -> tuple[object, ...]:
        fields = self.fields
        if len(fields) == len(Content._fields):
            fields = {name: it for name, it in fields.items() if it or name not in RARE_FIELDS}
        return "edit", self.post_id, fields, ""

    def users(self) -> dict[str, bool]:
        return dict.fromkeys(self.fields.get("mentioned_user_ids", ()), False) | super().users()

    def reaches_far(self) -> bool:
        return "mentioned_user_ids" in self.fields


def _is_too_late(transaction: Transaction, write: Write[EditPost]) -> bool:
    if write.version is None:
        return False
    deleted = write.user.number, Thing.DELETED, write.change.post_id
    return write.user.deleted or write.version <= transaction.versions.highest(*deleted)


async def _applies(transaction: Transaction, write: Write[EditPost], post: Post | None) -> bool:
    """Otherwise it answers, defers or refuses the edit."""
    post_id, fields = write.change.post_id, write.change.fields
    if write.version is not None:
        if post is None or post.is_restorable:
            arguments = deferred.to_json(fields)
            await deferred.defer(transaction.connection, write, Kind.EDIT, post_id, arguments)
        if post is None or post.deleted:
            return False
    assert post
    # The reply has the post, so its author cannot edit what they may not read.
    if write.version is None and await store.is_hidden_from_author(transaction.connection, post):
        raise PostNotFound
    if write.earlier:
        write.result = post
        write.confirm(PostEdited(post.position))
        if "mentioned_user_ids" in fields:
            write.confirm(post.audience_event())
        return False
    if post.deleted:
        raise PostNotFound
    if post.is_repost:
        raise FailedPrecondition("IS_A_REPOST", "a repost has no content to edit")
    if write.version is None:
        content = post.content._replace(**fields)
        added = {*content.upload_ids} - {*post.content.upload_ids}
        attachments.require_a_bucket_for(added, transaction.settings)
        limits.whole(content)
        if {*content.mentioned_user_ids} - {*post.content.mentioned_user_ids}:
            await _require_leave_to_mention(transaction, post)
    return True


async def _require_leave_to_mention(transaction: Transaction, post: Post) -> None:
    """A mention opens the post's thread, which someone who has left its group must not do."""
    if post.readers.audience == Audience.FEEDS and not await store.admits(
        transaction.connection, post.position, post.author
    ):
        message = "only someone who may read one of the post's feeds can add a mention"
        raise PermissionDenied("NOT_A_MEMBER", message)


async def revise(transaction: Transaction, edits: Mapping[Write[Any], tuple[Post, Fields]]) -> None:
    """Gives each write's post those fields. The result of each write is the post as it then is."""
    connection, contents = transaction.connection, {}
    versioned = [post for write, (post, _) in edits.items() if write.version is not None]
    unfit = await deferred.take_unfit_edits(connection, versioned)
    for write, (post, fields) in edits.items():
        if write.version is not None:
            candidates = [(write.version, fields), *unfit.get(post.post_id, ())]
            fields = await _winning_fields(transaction, post, candidates)
        content = await attachments.attach(connection, post, post.content._replace(**fields))
        if content == post.content:
            write.confirm(PostEdited(post.position))
        else:
            contents[post.position] = content
            write.emit(PostEdited(post.position))
    await store.set_contents(connection, contents)
    edited = await store.at_positions(connection, list(contents))
    for write, (post, _) in edits.items():
        write.result = edited.get(post.position, post)
        if post.position in edited:
            report_edited(write, post, write.result)
        if write.result.content.mentioned_user_ids != post.content.mentioned_user_ids:
            write.emit(write.result.audience_event())


async def _winning_fields(
    transaction: Transaction, post: Post, edits: Sequence[tuple[int, Fields]]
) -> Fields:
    """Each field takes the value of its highest edit.

    Out of their order, edits can leave a post blank or too large. Those wait for the other edits.
    """
    versions, author, post_id = transaction.versions, post.author, post.post_id
    values, won_at, created_at = {}, {}, versions.highest(author, Thing.CREATED, post_id)
    for version, fields in sorted(edits, key=lambda edit: edit[0]):
        for name, value in fields.items():
            if version >= created_at and version > versions.highest(author, Thing(name), post_id):
                values[name], won_at[name] = value, version
    try:
        limits.whole(post.content._replace(**values))
    except InvalidArgument:
        for name, version in won_at.items():
            arguments = deferred.to_json({name: values[name]})
            edit = DeferredWrite(OTHER_EDITS, author, Kind.EDIT, post_id, version, arguments)
            await deferred.add(transaction.connection, edit)
        return {}
    for name, version in won_at.items():
        versions.claim(author, Thing(name), post_id, version)
    return values
