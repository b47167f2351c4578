"""Gathers rows into batches of one kind."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from fanfold.v1.admin_pb2 import Records
from fanfold_server.cli.importing.doubted_feeds import may_be_private
from fanfold_server.cli.importing.filler import Filler, LeftOut
from fanfold_server.cli.importing.ids import checked_id, unspoilt
from fanfold_server.cli.importing.kinds import BLOCKS, FEEDS, POSTS, USERS, Kind
from fanfold_server.cli.importing.lines import UnreadableFile
from fanfold_server.cli.importing.moderations import hide_anyway
from fanfold_server.cli.importing.report import Report
from fanfold_server.cli.importing.rows import BadRow, BrokenRow, Row
from fanfold_server.cli.importing.verdicts import BadState

# A batch may pass this by one row, and is then still far below a request's limit of 16 MiB.
_BATCH_BYTES = 6 << 20


class Batch:
    def __init__(self, kind: Kind) -> None:
        self.kind = kind
        self.records = Records()
        self.messages: Any = getattr(self.records, kind.name)
        self.lines: list[int] = []
        # Records that are sent in place of bad rows, so that skipping a row exposes nothing. For
        # example, a private user whose row is bad is still made private.
        self.precautions = Records()
        # Posts whose rows say that they are not public. They are hidden if they are already stored.
        self.to_hide = Records()
        self.lines_to_hide: list[int] = []
        # The IDs of the posts that are not sent, each with True if it was left out on purpose and
        # False if its row was bad. The ID is None if it could not be read. Without this list, a
        # reply to such a post would load as a public reply to a deleted post.
        self.withheld: list[tuple[str | None, bool]] = []
        # The feeds whose bad rows may say that they are private, each with its row's line.
        self.doubted_feeds: dict[str, int] = {}
        self.is_full = False
        self._rows = self._bytes = 0

    def keep(self, line: int, added: Any) -> None:
        self.lines.append(line)
        self._count(added.ByteSize())

    def guard(self, line: int, ids: Sequence[str], *, is_left_out: bool = False) -> None:
        """Takes precautions for a row that is not sent.

        `ids` are the IDs that its post, or its private user or feed, may have.
        """
        self._count(0)
        if self.kind is POSTS:
            self.withheld += [(it, is_left_out) for it in ids] or [(None, is_left_out)]
        elif self.kind is USERS:
            for user_id in ids:
                self.precautions.users.add(user_id=user_id, private=True, in_doubt=True)
            self.is_full |= len(self.precautions.users) > self.kind.batch_rows // 2
        elif self.kind is FEEDS:
            self.doubted_feeds |= dict.fromkeys(ids, line)

    def _count(self, size: int) -> None:
        self._rows += 1
        self._bytes += size
        self.is_full = self._rows >= self.kind.batch_rows or self._bytes >= _BATCH_BYTES


def batches_of(rows: Iterable[Row | BadRow], filler: Filler, report: Report) -> Iterator[Batch]:
    """Yields the batches.

    If the file becomes unreadable, it yields the rows read so far and then raises.
    """
    batch, failure = None, None
    try:
        for row in rows:
            if isinstance(row, BadRow):
                report.add_bad_row(BadRow(row.line, row.problem))
                if not isinstance(row, BrokenRow):
                    continue
            kind = row.kind if isinstance(row, BrokenRow) else row[1].kind
            if batch is None or batch.kind is not kind or batch.is_full:
                if batch:
                    yield batch
                batch = Batch(kind)
            if isinstance(row, BrokenRow):
                batch.guard(row.line, _sound_ids(row.ids, filler.keeps_ids))
            else:
                _add(batch, row, filler, report)
    except UnreadableFile as error:
        failure = error
    if batch:
        yield batch
    if failure:
        raise failure


def _add(batch: Batch, row: Row, filler: Filler, report: Report) -> None:
    line, shape, cells = row
    added, kind = batch.messages.add(), batch.kind
    try:
        for remark in filler.fill(added, shape, cells):
            report.add_doubt(line, remark)
        batch.keep(line, added)
        return
    except LeftOut as reason:
        report.add_left_out(line, reason.remark)
        batch.guard(line, _own_ids(row, filler) if kind is POSTS else (), is_left_out=True)
    except ValueError as problem:
        report.add_bad_row(BadRow(line, str(problem)))
        may_hide = kind is USERS and (
            isinstance(problem, BadState) or added.private or added.deleted
        )
        may_hide = may_hide or (kind is FEEDS and may_be_private(added))
        batch.guard(line, _own_ids(row, filler) if may_hide or kind is POSTS else ())
        if kind is POSTS and (added.deleted or 0 < added.expire_time.seconds < time.time()):
            batch.precautions.posts.extend(filler.named_post(shape, cells, deleted=True))
        # Only the block's date is bad. Store it without the date, so that it protects the user now.
        if kind is BLOCKS and added.user_id and added.target_id:
            batch.precautions.blocks.add(user_id=added.user_id, target_id=added.target_id)
        hide_anyway(batch.precautions, added)
    if kind is POSTS and (added.author_only or added.audience):
        hidden = {"author_only": added.author_only, "audience": added.audience}
        for post in filler.named_post(shape, cells, **hidden):
            batch.to_hide.posts.append(post)
            batch.lines_to_hide.append(line)
    del batch.messages[-1]


def _own_ids(row: Row, filler: Filler) -> list[str]:
    _, shape, cells = row
    at = shape.columns.get(shape.kind.required[0], len(cells))
    return _sound_ids(cells[at : at + 1], shape.is_json or filler.keeps_ids)


def _sound_ids(cells: Sequence[str], as_they_are: bool) -> list[str]:
    ids = []
    for cell in filter(None, cells):
        try:
            ids.append(checked_id(cell, as_it_is=as_they_are))
        except ValueError:
            with suppress(ValueError):
                ids += [checked_id(it, as_it_is=True) for it in [unspoilt(cell)] if it]
    return ids
