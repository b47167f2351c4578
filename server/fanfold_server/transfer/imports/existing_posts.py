"""Handles the imported records of posts that are stored already."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from fanfold_server.events import live_writes, versions
from fanfold_server.events.live_writes import Pair
from fanfold_server.events.versions import ABOUT_A_POST_ID, Thing
from fanfold_server.infra.errors import AlreadyReposted, Conflict, NewerWrite, PostIdTaken
from fanfold_server.infra.feed_ids import is_topic
from fanfold_server.infra.positions import milliseconds_of
from fanfold_server.posts import store as posts
from fanfold_server.posts.backdating import MAX_SHIFT_MS
from fanfold_server.posts.model import Content, Draft, Post
from fanfold_server.posts.reports import acts_undone
from fanfold_server.posts.reposts import Reposts
from fanfold_server.posts.versioned import would_show_more
from fanfold_server.transfer.imports import imported_posts, store
from fanfold_server.transfer.imports.batch import Batch
from fanfold_server.transfer.imports.imported_posts import KnownPost
from fanfold_server.transfer.records import PostRecord


class ExistingPosts:
    def __init__(
        self, batch: Batch, known: Mapping[str, KnownPost], author_only: dict[int, bool]
    ) -> None:
        self._batch, self._known = batch, known
        # By position, the batch's posts that are still to be hidden, or shown again.
        self.author_only = author_only
        # The positions of the posts that have come back.
        self.restored: list[int] = []
        # The positions of the posts that have changed, and of those whose counts may have.
        self.rewritten: list[int] = []
        self.recounted: set[int] = set()
        # Those whose mentions have changed. The replies below each hold a copy of them.
        self.threads: list[int] = []
        # The (group, position) of each post that was removed from a group that a record names.
        self._removed: Collection[Pair] = ()
        # What is still to be stored, by position. A file may change thousands of posts.
        self._is_restorable: dict[int, bool] = {}
        self._contents: dict[int, Content] = {}
        self._edit_times: dict[int, int | None] = {}
        self._expiries: dict[int, int] = {}
        self._reposts = Reposts({})

    async def revise(self, records: Mapping[int, PostRecord], repeats: Sequence[int]) -> None:
        """`repeats` has the indexes of the records whose posts are stored."""
        batch, connection, known = self._batch, self._batch.connection, self._known
        overwrite = batch.options.overwrite
        kept_deleted = await _given_as_deleted(batch, records, known) if overwrite else set()
        if not repeats:
            return
        positions = list({known[records[at].draft.post_id].position for at in repeats})
        stored = {
            post.post_id: post
            for post in (await posts.at_positions(connection, positions)).values()
        }
        pairs = [(it.author, it.repost_of.position) for it in stored.values() if it.repost_of]
        self._reposts = await Reposts.load(connection, pairs)
        versioned = set() if overwrite else await _versioned(batch, list(stored.values()))
        authors = await store.find_users(connection, {it.author_id for it in stored.values()})
        named = {it for post in stored.values() for it in post.content.mentioned_user_ids}
        mentioned = await store.find_users(connection, named) if named else {}
        in_groups = {
            (group.number, known[records[at].draft.post_id].position)
            for at in repeats
            for group in records[at].readers.groups
        }
        self._removed = await live_writes.times(connection, Thing.ITEM, in_groups)
        keys = {(0, position) for position in positions}
        narrowed = await batch.restricted(Thing.PRIVACY, keys)
        for at in sorted(repeats):
            record = records[at]
            try:
                if (post := stored.get(record.draft.post_id)) is None:
                    # An earlier record was to store this post, and was refused as a second repost.
                    raise AlreadyReposted
                if post.author_id != record.draft.author_id:
                    raise PostIdTaken
                if authors[post.author_id] < 0:
                    continue
                # An audience cannot change, so a post that should have fewer readers is hidden.
                is_exposed = _is_exposed(record, post)
                ends_sooner = not post.deleted and _end_of(record.draft) < _end_of(post)
                if record.deleted or record.author_only or is_exposed or ends_sooner:
                    _require_same_post(record, post)
                if is_exposed:
                    narrowed.add((0, post.position))
                elif (0, post.position) in narrowed:
                    record = record._replace(author_only=True)
                # Hide it first, so that it stays hidden even if the record's content is refused.
                is_hidden = (record.author_only or is_exposed) and self._set_author_only(post, True)
                if ends_sooner:
                    post = stored[post.post_id] = self._shorten(post, record.draft.expire_ms)
                if post.deleted and not record.deleted and post.position in kept_deleted:
                    raise Conflict("another record gives this post as deleted")
                revised = await self._apply(record, post, post.post_id in versioned)
            except (PostIdTaken, Conflict, NewerWrite, AlreadyReposted) as error:
                # A later edit changed only the content, so the record still decides who sees the
                # post.
                if post and isinstance(error, NewerWrite):
                    self._show_if_public(record, post)
                batch.tally.refuse(at, error)
                continue
            is_shown = self._show_if_public(record, revised or post)
            is_change = revised or is_shown or ends_sooner or (is_hidden and not post.deleted)
            batch.tally.loaded += bool(is_change and not record.is_refused)
            if revised:
                mentions = () if revised.deleted else revised.content.mentioned_user_ids
                if mentions != post.content.mentioned_user_ids:
                    self.threads.append(post.position)
                self._undo_acts(post, revised, mentioned)
                stored[post.post_id] = revised
                self.rewritten.append(post.position)
                self.recounted.update(link.position for link in post.links)
        await batch.restrict(Thing.PRIVACY, narrowed)
        await self._store()

    def _shorten(self, post: Post, expire_ms: int) -> Post:
        """Like a delete, it holds whatever else the record says, and whatever was written since."""
        self._expiries[post.position] = expire_ms
        self.rewritten.append(post.position)
        return replace(post, expire_ms=expire_ms)

    def _undo_acts(self, post: Post, revised: Post, numbers: Mapping[str, int]) -> None:
        """An import notifies nobody, but it takes notifications away."""
        kept = [numbers[it] for it in revised.content.mentioned_user_ids if it in numbers]
        revised = replace(revised, readers=revised.readers._replace(mentioned=kept))
        self._batch.write.acts += acts_undone(post, None if revised.deleted else revised)

    def _show_if_public(self, record: PostRecord, post: Post) -> bool:
        """Shows the post if the record has it as public. A deleted post's thread stays hidden."""
        is_public = not (record.author_only or record.in_doubt or record.deleted or post.deleted)
        return is_public and self._set_author_only(post, False)

    def _set_author_only(self, post: Post, wanted: bool) -> bool:
        """Returns whether that is a change."""
        if is_change := wanted != self.author_only.get(post.position, post.is_author_only):
            self.author_only[post.position] = wanted
        return is_change

    async def _apply(self, record: PostRecord, post: Post, is_versioned: bool) -> Post | None:
        """The post as the record leaves it, or None if the record changes nothing."""
        overwrite = self._batch.options.overwrite
        if record.deleted:
            # A create with a higher version may have followed the delete that the record tells of.
            if post.deleted or (is_versioned and record.restorable):
                return None
            self._is_restorable[post.position] = record.restorable
            if post.is_repost and post.repost_of:
                self._reposts.remove(post.author, post.repost_of.position)
            return replace(post, deleted=True)
        if record.in_doubt:
            return None
        if post.deleted and not overwrite:
            if is_versioned:
                return None
            raise NewerWrite("deleted this post")
        if field := _fixed_field_that_differs(record, post, self._known):
            raise Conflict(f"this post is stored with another {field}, which cannot change")
        if _end_of(record.draft) > _end_of(post):
            raise Conflict("this post is stored with an earlier expire_time, which is final")
        if _is_exposed(record, post):
            raise Conflict(
                "this post is stored with feed_ids that give it other readers, so it is now shown "
                "only to its author"
            )
        for group in record.readers.groups:
            is_in_it = any(it.number == group.number for it in post.readers.groups)
            if not (is_in_it or (group.number, post.position) in self._removed):
                raise Conflict(
                    "this post is stored without one of these feed_ids, and cannot join it"
                )
        content = _with_uploads_kept(record.draft.content, post)
        served = tuple(it for it in post.content.attachments if it.url)
        if post.deleted:
            await self._restore(post, content)
            if _end_of(record.draft) < _end_of(post):
                post = self._shorten(post, record.draft.expire_ms)
        elif content == post.content._replace(attachments=served):
            return None
        elif not overwrite:
            edited_ms = round(post.edit_time.timestamp() * 1000) if post.edit_time else 0
            if edited_ms <= (record.edit_microseconds or 0) // 1000:
                raise Conflict("this post is stored with other content")
            if is_versioned:
                return None
            raise NewerWrite("edited this post")
        self._contents[post.position] = content
        self._edit_times[post.position] = record.edit_microseconds
        return replace(post, deleted=False, content=content)

    async def _restore(self, post: Post, content: Content) -> None:
        if post.is_repost and post.repost_of:
            self._reposts.add(post.author, post.repost_of.position)
            # The repost that it takes the place of must be deleted first.
            await self._store()
        await posts.restore(self._batch.connection, post, content)
        self.restored.append(post.position)

    async def _store(self) -> None:
        await posts.set_contents(self._batch.connection, self._contents, self._edit_times)
        await posts.delete(self._batch.connection, self._is_restorable)
        await imported_posts.shorten(self._batch.connection, self._expiries)
        self._contents, self._is_restorable, self._expiries = {}, {}, {}


def _end_of(post: Draft | Post) -> float:
    return post.expire_ms or math.inf


def _is_exposed(record: PostRecord, post: Post) -> bool:
    """Whether the stored post may have a reader whom the record does not give it."""
    if record.audience != post.readers.audience:
        return not record.is_public
    asked = record.readers
    is_for_everyone = not all(it.private_owner for it in asked.open_groups())
    # The groups of a record that is in doubt were not looked up.
    if is_for_everyone or record.in_doubt:
        return False
    # The record's readers leave out a deleted group, which the stored post may still name.
    named = {it for it in record.draft.feed_ids if not is_topic(it)}
    deleted = named - {it.feed_id for it in asked.groups}
    gone = [it.number for it in post.readers.groups if it.feed_id in deleted]
    return would_show_more(post.readers.without(gone), asked)


def _require_same_post(record: PostRecord, post: Post) -> None:
    """Guards against an ID clash: the app may number its comments and its posts separately."""
    if record.draft.reply_to_post_id and not post.reply_to:
        raise Conflict("this post is stored with no reply_to_post_id, which cannot change")


def _fixed_field_that_differs(
    record: PostRecord, post: Post, known: Mapping[str, KnownPost]
) -> str | None:
    for field, link in ("reply_to_post_id", post.reply_to), ("repost_of_post_id", post.repost_of):
        given = getattr(record.draft, field)
        # The ID of a repost stands for its original.
        is_same = link and given in known and known[given].subject == link.position
        if not is_same and given != (link.post_id if link else ""):
            return field
    if record.readers.audience != post.readers.audience:
        return "audience"
    if record.is_repost != post.is_repost:
        return "form (repost or quote)"
    shift_ms = milliseconds_of(post.position) - (record.draft.microseconds or 0) // 1000
    return (
        None
        if post.is_repost or 0 <= shift_ms <= (MAX_SHIFT_MS if post.links else 0)
        else "create_time"
    )


def _with_uploads_kept(content: Content, post: Post) -> Content:
    """An export gives an upload as its URL. Storing that in its place would delete the upload."""
    by_url = {it.url: it for it in post.content.attachments if it.upload_id}
    return content._replace(
        attachments=tuple(
            by_url[it.url]._replace(alt_text=it.alt_text) if it.url in by_url else it
            for it in content.attachments
        )
    )


async def _given_as_deleted(
    batch: Batch, records: Mapping[int, PostRecord], known: Mapping[str, KnownPost]
) -> set[int]:
    """The positions of the batch's posts that a record of this import has as deleted."""
    found = [(known[it.draft.post_id], it) for it in records.values() if it.draft.post_id in known]
    deleted = await batch.restricted(Thing.DELETED, {(0, post.position) for post, _ in found})
    deleted |= {(0, post.position) for post, record in found if record.deleted}
    await batch.restrict(Thing.DELETED, deleted)
    return {position for _, position in deleted}


async def _versioned(batch: Batch, stored: list[Post]) -> set[str]:
    asked = [(post.author, thing, post.post_id) for post in stored for thing in ABOUT_A_POST_ID]
    claimed = await versions.claimed(batch.connection, asked)
    return {asked[place][2] for place in claimed} | {
        it.post_id for it in stored if it.is_restorable
    }
