"""`fanfold export`."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Annotated, Any, TextIO

import typer
from google.protobuf.json_format import MessageToDict
from google.protobuf.proto import parse_length_prefixed, serialize_length_prefixed

from fanfold import Client
from fanfold.v1.admin_pb2 import RecordKind, Records
from fanfold_server.cli.importing.json_lines import KIND_KEY
from fanfold_server.cli.options import Address, Config, connect
from fanfold_server.cli.render import counted, json_line, note
from fanfold_server.infra.errors import SetupError

Destination = Annotated[
    Path | None, typer.Argument(metavar="FILE", help="Default, or -: standard output.")
]
OneUser = Annotated[
    str | None, typer.Option(metavar="ID", help="Only this account, and what it made.")
]

_KINDS = {
    name.removeprefix("RECORD_KIND_").lower().replace("_", "-"): kind
    for name, kind in RecordKind.items()
    if kind
}


def impressions(file: Destination = None, address: Address = None, config: Config = None) -> None:
    """Write what readers saw and did as JSON Lines, for training a ranker."""
    with connect(address, config) as client:
        count = _write_lines(map(json_line, client.iter_impressions()), file)
    note(f"Exported {counted(count, 'impression')}.")


def _command_for(kinds: Sequence[RecordKind.ValueType], what: str) -> Callable[..., None]:
    def command(
        file: Destination = None,
        user: OneUser = None,
        address: Address = None,
        config: Config = None,
    ) -> None:
        # An unset variable in a script must not hand one user the data of all.
        if user == "":
            raise typer.BadParameter("it must not be empty", param_hint="--user")
        with connect(address, config) as client:
            count = _write_lines(_record_lines(client, kinds, user or "", file), file)
        note(f"Exported {counted(count, 'record')}.")

    command.__doc__ = f"Write {what} as JSON Lines, which `fanfold import` reads."
    return command


COMMANDS = {name: _command_for([kind], name.replace("-", " ")) for name, kind in _KINDS.items()} | {
    "all": _command_for([], "one snapshot of every kind of record"),
    "impressions": impressions,
}


def _record_lines(
    client: Client, kinds: Sequence[RecordKind.ValueType], user_id: str, file: Path | None
) -> Iterator[str]:
    """Spools the snapshot to a temporary file first, so that slow output cannot keep it open."""
    folder = None if _is_a_stream(file) else file and file.resolve().parent
    with TemporaryFile(dir=folder) as temporary:
        spool: Any = temporary
        for batch in client.export_snapshot(kinds, user_id=user_id):
            serialize_length_prefixed(batch.records, spool)
        spool.seek(0)
        while (records := parse_length_prefixed(Records, spool)) is not None:
            for field, messages in records.ListFields():
                kind = {KIND_KEY: field.name.removesuffix("s")}
                for message in messages:
                    yield json.dumps(
                        kind | MessageToDict(message, preserving_proto_field_name=True)
                    )


def _write_lines(lines: Iterable[str], file: Path | None) -> int:
    count = 0
    try:
        with _opened(file) as output:
            for line in lines:
                print(line, file=output)
                count += 1
    except BrokenPipeError:
        raise
    except OSError as error:
        raise SetupError(f"cannot write {file or 'the output'}: {error.strerror}") from None
    return count


@contextmanager
def _opened(file: Path | None) -> Iterator[TextIO]:
    """A file appears only once it is whole, and only its owner can read it."""
    if file is None or file == Path("-"):
        yield sys.stdout
    elif _is_a_stream(file):
        with file.open("w") as pipe:
            yield pipe
    else:
        target = file.resolve()
        with TemporaryDirectory(dir=target.parent, prefix=".fanfold-export-") as folder:
            (partial := Path(folder, target.name)).touch(0o600)
            with partial.open("w") as lines:
                yield lines
            partial.replace(target)


def _is_a_stream(file: Path | None) -> bool:
    return file is None or file == Path("-") or (file.exists() and not file.is_file())
