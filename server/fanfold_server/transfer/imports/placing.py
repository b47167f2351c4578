"""Gives each new post of a batch its position and its links, after the posts that it names."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from fanfold_server.infra.errors import PostNotFound, ReplyToItself, TimeIsFull
from fanfold_server.posts import backdating
from fanfold_server.posts.backdating import Wish
from fanfold_server.posts.model import Content
from fanfold_server.posts.placeholders import Placeholder
from fanfold_server.posts.store import PostRow, content_columns
from fanfold_server.transfer.imports.batch import Batch
from fanfold_server.transfer.imports.imported_posts import KnownPost
from fanfold_server.transfer.records import PostRecord

LINKS = "reply_to_post_id", "repost_of_post_id"


class Placing:
    def __init__(
        self,
        batch: Batch,
        records: Mapping[int, PostRecord],
        authors: Mapping[str, int],
        known: dict[str, KnownPost],
    ) -> None:
        self._batch, self._records, self._authors = batch, records, authors
        # The stored posts, and those placed so far.
        self.known = known
        self.rows: dict[int, PostRow] = {}
        self.new_placeholders: list[PostRow] = []
        # The records whose post is stored, or came earlier in the batch.
        self.repeats: list[int] = []
        # The records that name a missing post.
        self.orphans: set[int] = set()
        self._missing: dict[str, KnownPost] = {}
        # By the ID that they wait for, each with the field that names it.
        self._waiting: defaultdict[str, list[tuple[int, str]]] = defaultdict(list)
        # For each placeholder whose post has come, the first post of that post's thread.
        self._new_roots: dict[int, int] = {}
        self._taken: set[int] = set()

    async def run(self, stand_ins: Mapping[str, Placeholder], nobody: int) -> None:
        """`nobody` is the author of placeholders, or 0 if a missing post refuses a record."""
        ready = list(self._records)
        while ready:
            ready = await self._place(self._unblocked(ready), stand_ins)
            if nobody and not ready:
                ready = await self._give_up_waiting(stand_ins, nobody)
        for records in self._waiting.values():
            for at, field in records:
                self._batch.tally.refuse(at, PostNotFound(field))
        self.rows = dict(sorted(self.rows.items()))

    def _link(self, post_id: str) -> KnownPost | None:
        return self.known.get(post_id) or self._missing.get(post_id)

    def _unblocked(self, indexes: Sequence[int]) -> list[int]:
        """Those that can be placed at once. The others are repeats, or start to wait."""
        free = []
        for at in sorted(indexes):
            draft = self._records[at].draft
            absent = [it for it in LINKS if (name := getattr(draft, it)) and not self._link(name)]
            if draft.post_id in self.known:
                self.repeats.append(at)
            elif absent:
                self._waiting[getattr(draft, absent[0])].append((at, absent[0]))
            else:
                free.append(at)
        return free

    async def _place(self, indexes: list[int], stand_ins: Mapping[str, Placeholder]) -> list[int]:
        """Returns the records that waited for these."""
        wishes = [self._wish(self._records[at], stand_ins) for at in indexes]
        found = await backdating.free_positions(self._batch.connection, wishes, self._taken)
        released: list[int] = []
        for at, position in zip(indexes, found, strict=True):
            draft = (record := self._records[at]).draft
            if draft.post_id in self.known:
                self.repeats.append(at)
                continue
            if position is None:
                self._batch.tally.refuse(at, TimeIsFull())
                continue
            row, post = self._row(record, position)
            if stand_in := stand_ins.get(draft.post_id):
                if self._root_of(post) == stand_in.position:
                    self._batch.tally.refuse(at, ReplyToItself())
                    continue
                self._new_roots[stand_in.position] = post.root
            self.rows[at], self.known[draft.post_id] = row, post
            if draft.reply_to_post_id in self._missing or draft.repost_of_post_id in self._missing:
                self.orphans.add(at)
            released += [child for child, _ in self._waiting.pop(draft.post_id, ())]
        return released

    async def _give_up_waiting(
        self, stand_ins: Mapping[str, Placeholder], nobody: int
    ) -> list[int]:
        """Placeholders stand in for the posts that no record is left to bring."""
        drafts = {at: self._records[at].draft for it in self._waiting.values() for at, _ in it}
        missing = sorted(self._waiting.keys() - {draft.post_id for draft in drafts.values()})
        positions = {it: stand_ins[it].position for it in missing if it in stand_ins}
        wishes = [
            Wish(post_id, (drafts[self._waiting[post_id][0][0]].microseconds or 0) - 1_000)
            for post_id in missing
            if post_id not in positions
        ]
        found = await backdating.free_positions(self._batch.connection, wishes, self._taken)
        for wish, position in zip(wishes, found, strict=True):
            if position:
                positions[wish.post_id] = position
                row = PostRow(position, nobody, wish.post_id, deleted=True, placeholder=True)
                self.new_placeholders.append(row)
        for post_id, position in positions.items():
            self._missing[post_id] = KnownPost(position, position, nobody, position)
        return [at for post_id in positions for at, _ in self._waiting.pop(post_id)]

    def _root_of(self, post: KnownPost) -> int:
        root = post.root
        while root in self._new_roots:
            root = self._new_roots[root]
        return root

    def _wish(self, record: PostRecord, stand_ins: Mapping[str, Placeholder]) -> Wish:
        draft, stand_in = record.draft, stand_ins.get(record.draft.post_id)
        return Wish(
            *(draft.post_id, draft.microseconds or 0, record.sequence),
            links=[self.known[it].subject for it in draft.named_ids if it in self.known],
            is_repost=record.is_repost,
            first_reply=stand_in.first_reply if stand_in else None,
        )

    def _row(self, record: PostRecord, position: int) -> tuple[PostRow, KnownPost]:
        draft, author = record.draft, self._authors[record.draft.author_id]
        # A deleted user's post is stored as deleted, so that others' replies to it stand.
        deleted, author = record.deleted or author < 0, abs(author)
        parent, original = self._link(draft.reply_to_post_id), self._link(draft.repost_of_post_id)
        row = PostRow(
            *(
                position,
                author,
                draft.post_id,
                *content_columns(Content() if deleted else draft.content),
            ),
            reply_to=parent.subject if parent else None,
            repost_of=original.subject if original else None,
            is_repost=record.is_repost,
            deleted=deleted,
            restorable=record.restorable,
            edit_microseconds=record.edit_microseconds,
            expire_ms=draft.expire_ms or None,
        ).for_readers(record.readers)
        if original and row.is_repost:
            return row, original._replace(position=position)
        return row, KnownPost(position, position, author, parent.root if parent else position)
