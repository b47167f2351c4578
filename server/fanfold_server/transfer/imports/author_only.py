"""Hides the posts that an import gives as not public, and shows again those that it corrects."""

from collections.abc import Mapping

from fanfold_server.events.types import ThreadsChanged
from fanfold_server.events.versions import Thing
from fanfold_server.transfer.imports import imported_posts, progress
from fanfold_server.transfer.imports.batch import Batch
from fanfold_server.transfer.records import PostRecord


async def least_visible(
    batch: Batch, records: Mapping[int, PostRecord]
) -> Mapping[int, PostRecord]:
    """If any record of this import marks a post as author-only, marks all its records so."""
    if not (any(it.author_only for it in records.values()) or (await batch.in_use()).restrictions):
        return records
    keys = {at: progress.key_of(it.draft.author_id, it.draft.post_id) for at, it in records.items()}
    given = {keys[at] for at, record in records.items() if record.author_only}
    hidden = given | await batch.restricted(Thing.PRIVACY, set(keys.values()))
    await batch.restrict(Thing.PRIVACY, given)
    return {
        at: record._replace(author_only=True) if keys[at] in hidden else record
        for at, record in records.items()
    }


async def set_author_only(batch: Batch, wanted: Mapping[int, bool]) -> None:
    """Hides or shows posts. `wanted` says, by position, whether each is to be author-only."""
    if wanted:
        await imported_posts.set_author_only(batch.connection, wanted)
        batch.write.emit(ThreadsChanged(list(wanted)))
