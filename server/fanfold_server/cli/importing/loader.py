"""Sends batches in order, and later retries the rows that named a post from further down."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial

from fanfold import Client
from fanfold.v1.admin_pb2 import ImportedPost, ImportRecordsResponse, Records
from fanfold_server.cli.importing.batches import Batch
from fanfold_server.cli.importing.doubted_feeds import DoubtedFeeds, may_be_private
from fanfold_server.cli.importing.kinds import (
    EXPORT_ONLY_KINDS,
    FEED_ITEMS,
    FEEDS,
    POSTS,
    REACTIONS,
    Kind,
)
from fanfold_server.cli.importing.lines import UnreadableFile
from fanfold_server.cli.importing.moderations import hide_anyway
from fanfold_server.cli.importing.orphans import Orphans
from fanfold_server.cli.importing.report import Report
from fanfold_server.cli.importing.rows import BadRow, Remark

_BATCH_TIMEOUT_SECONDS = 300
# After one of these refusals the post is not stored, so replies to it must stay hidden.
_NOT_LOADED = "INVALID_FIELD", "POST_NOT_FOUND", "FEED_NOT_FOUND", "WRONG_KIND_OF_FEED"
_NAMING_POSTS = POSTS, FEED_ITEMS, REACTIONS
_STAYS_PUBLIC = Remark(
    "feed_id",
    "this row may give a public feed as private, so no post is imported into that feed for 7 days, "
    "or until an import gives it as public",
)


class Loader:
    def __init__(
        self,
        client: Client,
        source: str,
        report: Report,
        on_progress: Callable[[], None],
        *,
        overwrite: bool,
    ) -> None:
        """`source` is the same when an import resumes, and differs for a corrected file."""
        self._client, self._source, self._report = client, source, report
        self._on_progress, self._overwrite = on_progress, overwrite
        self._import_id = ""
        self._sender = ThreadPoolExecutor(max_workers=1)
        self._in_flight: tuple[Batch, Future[ImportRecordsResponse], bool] | None = None
        self._orphans = Orphans()
        self._doubted_feeds = DoubtedFeeds(client)
        # Posts that did not load, and that the server has not yet been told about.
        self._in_doubt: list[str] = []
        # If an ID was unreadable, a parent that seems to be missing may be a private post in the
        # file.
        self._every_id_was_read = True

    def load(self, batches: Iterable[Batch], kind: Kind | None) -> None:
        with ExitStack() as stack:
            stack.enter_context(closing(self._orphans))
            stack.enter_context(self._sender)
            # Closed before the sender is joined, so that Ctrl-C cancels the call in flight.
            stack.enter_context(self._client)
            try:
                for batch in batches:
                    self._take(batch, may_wait=kind in (POSTS, None))
            except UnreadableFile:
                self._every_id_was_read = False
                self._finish()
                raise
            self._finish()

    def _take(self, batch: Batch, *, may_wait: bool) -> None:
        if not self._import_id:
            # A pipe has no size or date to identify it by, so its first batch is hashed too.
            first = self._source.encode() + batch.records.SerializeToString(deterministic=True)
            self._import_id = f"fanfold import {hashlib.sha256(first).hexdigest()[:32]}"
        for post_id, is_left_out in batch.withheld:
            if post_id is None:
                self._every_id_was_read = False
            else:
                self._withhold(post_id, is_left_out=is_left_out)
        # The server checks a version against its post's final state, so store all posts first.
        if batch.kind in EXPORT_ONLY_KINDS:
            self._adopt_orphans()
        self._send(batch, may_wait=may_wait and batch.kind in _NAMING_POSTS)

    def _withhold(self, post_id: str, *, is_left_out: bool) -> None:
        """Notes a post that will not load.

        The server is told too, so that it also hides replies to the post that come from other
        files.
        """
        self._orphans.withhold(post_id, is_left_out=is_left_out)
        self._in_doubt.append(post_id)

    def _finish(self) -> None:
        self._adopt_orphans()
        self._send(Batch(POSTS), may_wait=True)
        self._await_reply()
        if not self._report.dry_run:
            self._client.import_records(Records(), import_id=self._import_id, last=True)

    def _send(self, batch: Batch, *, may_wait: bool) -> None:
        """Starts the call and returns, so that the next batch is parsed while this one is in
        flight.
        """
        self._await_reply()
        is_last_try = batch.kind is POSTS and not may_wait and self._every_id_was_read
        in_doubt, self._in_doubt = self._in_doubt, []
        sent = self._sender.submit(self._call, batch, in_doubt, is_last_try)
        self._in_flight = batch, sent, may_wait

    def _call(
        self, batch: Batch, in_doubt: list[str], allow_missing_parents: bool
    ) -> ImportRecordsResponse:
        call = partial(
            self._client.import_records,
            dry_run=self._report.dry_run,
            import_id=self._import_id,
            overwrite=self._overwrite,
            timeout=_BATCH_TIMEOUT_SECONDS,
        )
        for start in range(0, len(in_doubt), POSTS.batch_rows):
            some = in_doubt[start : start + POSTS.batch_rows]
            call(Records(posts=[ImportedPost(post_id=it, in_doubt=True) for it in some]))
        if batch.to_hide.posts and not self._report.dry_run:
            reply = call(batch.to_hide)
            self._report.hidden_posts += reply.loaded
            for refusal in reply.refused:
                remark = Remark("post_id", f"{refusal.message}, so the stored post is not hidden")
                self._report.add_doubt(batch.lines_to_hide[refusal.index], remark)
        self._take_precautions(batch.precautions, call)
        reply = ImportRecordsResponse()
        if batch.lines:
            reply = call(batch.records, allow_missing_parents=allow_missing_parents)
        if batch.kind is FEEDS and not self._report.dry_run:
            self._guard_feeds(batch, reply, call)
        for_invalid = Records()
        for refusal in reply.refused:
            if refusal.reason == "INVALID_FIELD":
                hide_anyway(for_invalid, batch.messages[refusal.index])
        self._take_precautions(for_invalid, call)
        return reply

    def _take_precautions(
        self, precautions: Records, call: Callable[[Records], ImportRecordsResponse]
    ) -> None:
        if precautions.ListFields():
            reply = call(precautions)
            self._report.precautions += reply.loaded + reply.duplicates

    def _guard_feeds(
        self,
        batch: Batch,
        reply: ImportRecordsResponse,
        call: Callable[[Records], ImportRecordsResponse],
    ) -> None:
        invalid = [it.index for it in reply.refused if it.reason == "INVALID_FIELD"]
        doubted = batch.doubted_feeds | {
            batch.messages[at].feed_id: batch.lines[at]
            for at in invalid
            if may_be_private(batch.messages[at])
        }
        precautions = self._doubted_feeds.precautions(doubted, batch.messages)
        for start in range(0, len(precautions), FEEDS.batch_rows):
            some = precautions[start : start + FEEDS.batch_rows]
            guarded = call(Records(feeds=[feed for _, feed in some]))
            self._report.precautions += guarded.loaded
            for refusal in guarded.refused:
                self._report.add_doubt(some[refusal.index][0], _STAYS_PUBLIC)

    def _await_reply(self) -> None:
        if not self._in_flight:
            return
        (batch, sent, may_wait), self._in_flight = self._in_flight, None
        reply, report = sent.result(), self._report
        report.loaded += reply.loaded
        report.duplicates += reply.duplicates
        report.missing_parents += reply.missing_parents
        for refusal in reply.refused:
            line, record = batch.lines[refusal.index], batch.messages[refusal.index]
            if refusal.reason == "POST_NOT_FOUND" and may_wait:
                self._orphans.add(line, batch.kind, record, refusal.message)
                continue
            if refusal.reason == "POST_NOT_FOUND" and batch.kind is POSTS:
                refusal.message += ", and may be among the rows that could not be read"
            report.add_refusal(line, batch.kind.name, refusal)
            if batch.kind is POSTS and refusal.reason in _NOT_LOADED:
                self._withhold(record.post_id, is_left_out=False)
        self._on_progress()

    def _adopt_orphans(self) -> None:
        for kind in _NAMING_POSTS:
            self._await_reply()
            for batch in self._orphan_batches(kind):
                self._send(batch, may_wait=False)
        self._await_reply()
        # The rows that are left reply to each other in a cycle, so none of them can load first.
        for row in self._orphans.left():
            self._report.add_bad_row(row)

    def _orphan_batches(self, kind: Kind) -> Iterator[Batch]:
        batch = Batch(kind)
        for line, record in self._orphans.take(kind):
            (added := batch.messages.add()).MergeFromString(record)
            if kind is POSTS and self._follows_a_withheld_post(line, added):
                del batch.messages[-1]
            else:
                batch.keep(line, added)
            if batch.is_full or len(self._in_doubt) >= POSTS.batch_rows:
                yield batch
                batch = Batch(kind)
        if batch.lines:
            yield batch

    def _follows_a_withheld_post(self, line: int, post: ImportedPost) -> bool:
        for named in filter(None, (post.reply_to_post_id, post.repost_of_post_id)):
            if (is_left_out := self._orphans.is_left_out(named)) is None:
                continue
            self._withhold(post.post_id, is_left_out=is_left_out)
            problem = f"it replies to or reposts {named}, whose row was not loaded"
            if is_left_out:
                self._report.add_left_out(line, Remark("", f"{problem}: the row is left out"))
            else:
                self._report.add_bad_row(BadRow(line, problem))
            return True
        return False
