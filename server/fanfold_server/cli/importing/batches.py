"""Gathers rows into batches of one kind."""

from collections.abc import Iterable, Iterator
from typing import Any

from fanfold.v1.admin_pb2 import Records
from fanfold_server.cli.importing.kinds import Kind
from fanfold_server.cli.importing.lines import UnreadableFile
from fanfold_server.cli.importing.report import Report
from fanfold_server.cli.importing.rows import BadRow, Row
from fanfold_server.cli.importing.values import Filler

# With one more row of the longest, this is still far inside a request's 16 MiB.
_BATCH_BYTES = 6 << 20


class Batch:
    def __init__(self, kind: Kind) -> None:
        self.kind = kind
        self.records = Records()
        self.messages: Any = getattr(self.records, kind.name)
        self.lines: list[int] = []
        self._bytes = 0

    def keep(self, line: int, added: Any) -> None:
        self.lines.append(line)
        self._bytes += added.ByteSize()

    @property
    def is_full(self) -> bool:
        return len(self.lines) >= self.kind.batch_rows or self._bytes >= _BATCH_BYTES


def batches_of(rows: Iterable[Row | BadRow], filler: Filler, report: Report) -> Iterator[Batch]:
    """The rows above a point past which the file cannot be read are yielded before that error."""
    batch, failure = None, None
    try:
        for row in rows:
            if isinstance(row, BadRow):
                report.add_bad_row(row)
                continue
            line, shape, cells = row
            if batch is None or batch.kind is not shape.kind or batch.is_full:
                if batch and batch.lines:
                    yield batch
                batch = Batch(shape.kind)
            try:
                for doubt in filler.fill(added := batch.messages.add(), shape, cells):
                    report.add_doubt(line, doubt)
                batch.keep(line, added)
            except ValueError as problem:
                del batch.messages[-1]
                report.add_bad_row(BadRow(line, str(problem)))
    except UnreadableFile as error:
        failure = error
    if batch and batch.lines:
        yield batch
    if failure:
        raise failure
