"""From a file's bytes to its records, with no server."""

import io

from google.protobuf.json_format import MessageToDict

from fanfold_server.cli.importing import options
from fanfold_server.cli.importing.batches import batches_of
from fanfold_server.cli.importing.filler import Filler
from fanfold_server.cli.importing.formats import read_rows
from fanfold_server.cli.importing.hints import Hints
from fanfold_server.cli.importing.lines import UnreadableFile, read_lines
from fanfold_server.cli.importing.report import Report

TIME = "2024-03-04T10:00:00Z"


class Read:
    def __init__(self, kind, content, rename=(), ignore=(), value=(), **given):
        hints = Hints(
            renames=options.parse_renames(rename, kind),
            ignored=options.parse_ignored(ignore),
            meanings=options.parse_meanings(value, kind),
            **given,
        )
        data = content.encode() if isinstance(content, str) else content
        source = io.BufferedReader(io.BytesIO(data) if isinstance(data, bytes) else data)
        self.records, self.precautions, self.report, self.failure = [], [], Report(), ""
        try:
            rows = read_rows(read_lines(source), kind, hints, self.report)
            for batch in batches_of(rows, Filler(hints), self.report):
                self.records += map(_fields, batch.messages)
                self.precautions += map(_fields, getattr(batch.precautions, batch.kind.name))
        except UnreadableFile as failure:
            self.failure = str(failure)
        self.problems = [(row.line, row.problem) for row in self.report.first_bad_rows]


def _fields(message):
    return MessageToDict(message, preserving_proto_field_name=True)


def clean(kind, content, **hints):
    read = Read(kind, content, **hints)
    assert (read.failure, read.problems, read.report.doubts) == ("", [], [])
    return read.records


def refusal(kind, content, **hints):
    """The one message of a file that loads nothing."""
    read = Read(kind, content, **hints)
    assert not read.records
    (message,) = filter(None, [read.failure, *(problem for _, problem in read.problems)])
    return message
