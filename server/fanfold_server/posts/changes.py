"""What edits and deletes share: each names one post, which must be its user's own."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from fanfold_server.events.changes import Change, Write
from fanfold_server.events.steps import post_named
from fanfold_server.events.transaction import Transaction
from fanfold_server.events.versions import ABOUT_A_POST_ID
from fanfold_server.infra.errors import PermissionDenied, PostNotFound
from fanfold_server.posts import store
from fanfold_server.posts.model import Post


@dataclass
class PostChange(Change):
    """A change to one post that is stored, or is expected to be."""

    post_id: str

    def post_ids(self) -> Sequence[str]:
        return [self.post_id]

    def owned(self) -> Sequence[Hashable]:
        return [post_named(self.post_id)]


async def load_versions(transaction: Transaction, writes: Sequence[Write[PostChange]]) -> None:
    await transaction.versions.load(
        (write.user.number, thing, write.change.post_id)
        for write in writes
        if write.version is not None
        for thing in ABOUT_A_POST_ID
    )


async def lock_own(
    transaction: Transaction, writes: Sequence[Write[PostChange]]
) -> dict[Write[Any], Post | None]:
    """Each write's post. None for one that a versioned write awaits.

    It refuses a write to another author's post, and leaves that write out.
    """
    connection, own = transaction.connection, {}
    posts = await store.lock(connection, [write.change.post_id for write in writes])
    of_others = [
        (post.post_id, write.viewer)
        for write in writes
        if (post := posts.get(write.change.post_id)) and post.author != write.user.number
    ]
    subjects = await store.subjects(connection, of_others)
    for write in writes:
        post = posts.get(write.change.post_id)
        if post.author == write.user.number if post else write.version is not None:
            own[write] = post
        # A post that is hidden from the user is not found, whoever wrote it.
        elif post and subjects[post.post_id, write.viewer].is_visible:
            write.error = PermissionDenied("NOT_THE_AUTHOR", "only a post's author can change it")
        else:
            write.error = PostNotFound()
    return own
