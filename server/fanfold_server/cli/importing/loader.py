"""Sends batches in order, and comes back to the rows that named a post from further down."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing

from fanfold import Client
from fanfold.v1.admin_pb2 import ImportRecordsResponse, Records
from fanfold_server.cli.importing.batches import Batch
from fanfold_server.cli.importing.kinds import POSTS, REACTIONS, Kind
from fanfold_server.cli.importing.lines import UnreadableFile
from fanfold_server.cli.importing.orphans import Orphans
from fanfold_server.cli.importing.report import Report

_BATCH_TIMEOUT_SECONDS = 300


class Loader:
    def __init__(
        self, client: Client, import_id: str, report: Report, on_progress: Callable[[], None]
    ) -> None:
        self._client, self._import_id, self._report = client, import_id, report
        self._on_progress = on_progress
        self._sender = ThreadPoolExecutor(max_workers=1)
        self._orphans = Orphans()
        self._more_posts_may_come = False

    def load(self, batches: Iterable[Batch], kind: Kind | None) -> None:
        self._more_posts_may_come = kind in (POSTS, None)
        with ExitStack() as stack:
            stack.enter_context(closing(self._orphans))
            stack.enter_context(self._sender)
            # Closed before the sender is joined, so that Ctrl-C cancels the call in flight.
            stack.enter_context(self._client)
            try:
                self._send_all(batches)
            except UnreadableFile:
                self._adopt_orphans()
                raise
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
        for refusal in reply.refused:
            line = batch.lines[refusal.index]
            if refusal.reason == "POST_NOT_FOUND" and self._more_posts_may_come:
                self._orphans.add(line, batch.kind, batch.messages[refusal.index], refusal.message)
            else:
                report.add_refusal(line, batch.kind.name, refusal)
        self._on_progress()

    def _adopt_orphans(self) -> None:
        self._more_posts_may_come = False
        for kind in (POSTS, REACTIONS):
            self._send_all(self._orphan_batches(kind))
        # Posts that answer each other in a ring.
        for row in self._orphans.left():
            self._report.add_bad_row(row)

    def _orphan_batches(self, kind: Kind) -> Iterator[Batch]:
        batch = Batch(kind)
        for line, record in self._orphans.take(kind):
            (added := batch.messages.add()).MergeFromString(record)
            batch.keep(line, added)
            if batch.is_full:
                yield batch
                batch = Batch(kind)
        if batch.lines:
            yield batch
