"""Imports one size: each file is killed halfway, with its server, and then given again."""

import asyncio
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import asyncpg
import psutil

from fanfold import Client
from fanfold_loadtest.errors import CannotRun
from fanfold_loadtest.imports.files import Tables
from fanfold_loadtest.launcher import FANFOLD, OWN_SERVICES_ONLY, own_server_process
from fanfold_server.infra.embedded.services import attach_to_embedded
from fanfold_server.infra.settings import Settings

_POLL_SECONDS = 0.05
_PATIENCE_SECONDS = 7_200
_LIVE_READERS = 20


@dataclass
class Figures:
    rows: int
    # Of both commands, and of the jobs that they leave. The server's restart is not counted.
    seconds: float = 0
    stored_at_kill: int = 0
    # Peaks of resident memory.
    command_mib: float = 0
    server_mib: float = 0


def measure(folder: Path, follows: int) -> Iterator[tuple[str, Figures]]:
    folder.mkdir()
    tables = Tables(folder, follows)
    for kind in tables.files:
        yield kind, _Import(folder, tables, kind).run()


class _Import:
    def __init__(self, folder: Path, tables: Tables, kind: str) -> None:
        self._folder, self._kind, self._file = folder, kind, tables.files[kind]
        self._readers = tables.users[-_LIVE_READERS:]
        self._figures = Figures(tables.rows[kind])

    def run(self) -> Figures:
        figures = self._figures
        with self._serving() as (server, address):
            self._import(server, address, until_byte=self._file.stat().st_size // 2)
            server.kill()
        with self._serving() as (server, address), Client(address) as client:
            figures.stored_at_kill = asyncio.run(self._count())
            for reader in self._readers:
                client.get_home_feed(reader)
            self._import(server, address)
            started = time.monotonic()
            client.wait_for_fanout(timeout=_PATIENCE_SECONDS)
            figures.seconds += time.monotonic() - started
            for reader in self._readers:
                client.get_home_feed(reader)
            if client.verify_feeds(user_ids=self._readers).differences:
                raise CannotRun(f"after the {self._kind}, live feeds differ from Postgres")
            if (stored := asyncio.run(self._count())) != figures.rows:
                raise CannotRun(f"{stored:,} {self._kind} are stored, of {figures.rows:,}")
        return figures

    @contextmanager
    def _serving(self) -> Iterator[tuple[psutil.Process, str]]:
        with own_server_process(self._folder / "data", self._folder / "server.log") as (
            pid,
            address,
        ):
            yield psutil.Process(pid), address

    def _import(self, server: psutil.Process, address: str, until_byte: int | None = None) -> None:
        figures, started = self._figures, time.monotonic()
        command = [str(FANFOLD), "import", self._kind, "--address", address, "-"]
        with (
            self._file.open("rb", buffering=0) as rows,
            subprocess.Popen(command, stdin=rows, stdout=subprocess.DEVNULL) as importing,
        ):
            try:
                # The command shares this descriptor's position.
                while importing.poll() is None and not (until_byte and rows.tell() >= until_byte):
                    if time.monotonic() - started > _PATIENCE_SECONDS:
                        raise CannotRun(f"the import of {self._kind} did not end")
                    figures.command_mib = max(figures.command_mib, _resident_mib(importing.pid))
                    figures.server_mib = max(figures.server_mib, _resident_mib(server.pid))
                    time.sleep(_POLL_SECONDS)
                if importing.returncode:
                    raise CannotRun(f"the import of {self._kind} failed")
            finally:
                importing.kill()
        figures.seconds += time.monotonic() - started

    async def _count(self) -> int:
        unset = dict.fromkeys(["postgres_url", "redis_url"])
        settings = Settings(data_dir=self._folder / "data", **unset, **OWN_SERVICES_ONLY)
        url = attach_to_embedded(settings).postgres_url
        assert url
        connection = await asyncpg.connect(url.get_secret_value())
        try:
            table = f'"{settings.postgres_schema}".{self._kind}'
            return int(await connection.fetchval(f"SELECT count(*) FROM {table}"))
        finally:
            await connection.close()


def _resident_mib(pid: int) -> float:
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).memory_info().rss / 2**20
    return 0
