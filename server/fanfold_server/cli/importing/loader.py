"""Sends batches in order, and comes back to the rows that named a post from further down."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from itertools import count

from fanfold import Client
from fanfold.v1.admin_pb2 import ImportRecordsResponse, Records
from fanfold_server.cli.importing.batches import Batch
from fanfold_server.cli.importing.kinds import POSTS, REACTIONS, Kind
from fanfold_server.cli.importing.report import Report
from fanfold_server.cli.importing.rows import BadRow

_BATCH_TIMEOUT_SECONDS = 300


class Loader:
    def __init__(
        self, client: Client, import_id: str, report: Report, on_progress: Callable[[], None]
    ) -> None:
        self._client, self._import_id, self._report = client, import_id, report
        self._on_progress = on_progress
        self._sender = ThreadPoolExecutor(max_workers=1)
        # An unnamed database spills to a temporary file, so memory stays flat.
        self._orphans = sqlite3.connect("")
        self._orphans.execute(
            "CREATE TABLE orphans (line INTEGER PRIMARY KEY, kind, problem, record)"
        )
        self._pass = 0

    def load(self, batches: Iterable[Batch]) -> None:
        with ExitStack() as stack:
            stack.enter_context(closing(self._orphans))
            stack.enter_context(self._sender)
            # Closed before the sender is joined, so that Ctrl-C cancels the call in flight.
            stack.enter_context(self._client)
            stack.callback(self._report_orphans)
            self._send_all(batches)
            self._adopt_orphans()
            if not self._report.dry_run:
                self._client.import_records(Records(), import_id=self._import_id, last=True)

    def _send_all(self, batches: Iterable[Batch]) -> None:
        """Parses each batch while the one before is in flight."""
        in_flight: list[tuple[Batch, Future[ImportRecordsResponse]]] = []
        try:
            for batch in batches:
                if in_flight:
                    self._count(*in_flight.pop())
                in_flight.append((batch, self._sender.submit(self._send, batch)))
        except Exception:
            if in_flight:
                self._count(*in_flight.pop())
            raise
        if in_flight:
            self._count(*in_flight.pop())

    def _send(self, batch: Batch) -> ImportRecordsResponse:
        return self._client.import_records(
            batch.records,
            dry_run=self._report.dry_run,
            import_id=self._import_id,
            timeout=_BATCH_TIMEOUT_SECONDS,
        )

    def _count(self, batch: Batch, sent: Future[ImportRecordsResponse]) -> None:
        reply, report = sent.result(), self._report
        report.loaded += reply.loaded
        report.duplicates += reply.duplicates
        if self._pass:
            self._orphans.executemany("DELETE FROM orphans WHERE line = ?", zip(batch.lines))
        for refusal in reply.refused:
            line = batch.lines[refusal.index]
            if refusal.reason == "POST_NOT_FOUND":
                record = batch.messages[refusal.index].SerializeToString()
                orphan = line, batch.kind.name, refusal.message, record
                self._orphans.execute("INSERT INTO orphans VALUES (?, ?, ?, ?)", orphan)
            else:
                report.add_refusal(line, batch.kind.name, refusal)
        self._on_progress()

    def _adopt_orphans(self) -> None:
        """A file with the newest first takes one pass from the bottom, however deep its threads."""
        for self._pass in count(1):
            before = self._report.loaded
            self._send_all(self._orphan_batches(POSTS, from_the_bottom=self._pass % 2 == 1))
            if self._report.loaded == before:
                break
        self._send_all(self._orphan_batches(REACTIONS, from_the_bottom=False))

    def _orphan_batches(self, kind: Kind, *, from_the_bottom: bool) -> Iterator[Batch]:
        beyond, order, last = ("<", "DESC", 1 << 62) if from_the_bottom else (">", "ASC", 0)
        query = (
            f"SELECT line, record FROM orphans WHERE line {beyond} ? AND kind = ? "
            f"ORDER BY line {order}"
        )
        while True:
            batch = Batch(kind)
            with closing(self._orphans.execute(query, (last, kind.name))) as rows:
                for last, record in rows:
                    (added := batch.messages.add()).MergeFromString(record)
                    batch.keep(last, added)
                    if batch.is_full:
                        break
            if not batch.lines:
                return
            yield batch

    def _report_orphans(self) -> None:
        for line, problem in self._orphans.execute("SELECT line, problem FROM orphans"):
            self._report.add_bad_row(BadRow(line, problem))
