"""One Postgres, which can be copied, and whose copy can be a standby."""

import os
import secrets
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from fanfold_loadtest.errors import CannotRun
from fanfold_loadtest.fleet.daemon import Daemon
from fanfold_loadtest.fleet.ports import reserve_ports
from fanfold_server.infra.embedded import launch
from fanfold_server.infra.embedded.account import child_ids, hand_over
from fanfold_server.infra.embedded.binaries import SERVERS, fetched_programs

_SETTINGS = {
    "listen_addresses": "127.0.0.1",
    "unix_socket_directories": "",
    "dynamic_shared_memory_type": "mmap",
    "max_connections": 200,
    "jit": "off",
}


class PostgresServer(Daemon):
    def __init__(self, folder: Path, password: str) -> None:
        (self.port,) = reserve_ports(1)
        self.data = folder / str(self.port)
        self._password = password
        flags = [f"--{name}={value}" for name, value in (_SETTINGS | {"port": self.port}).items()]
        command = _as_its_user("postgres", "-D", self.data, *flags)
        super().__init__(command, self.data.with_suffix(".log"), env={})

    def url(self, port: int = 0) -> str:
        """Its URL or, given a proxy's port, its URL through that proxy."""
        address = f"127.0.0.1:{port or self.port}"
        return f"postgresql://fanfold:{self._password}@{address}/postgres?sslmode=disable"

    def start(self) -> None:
        (self.data / "postmaster.pid").unlink(missing_ok=True)
        super().start()
        self.wait_for_line("ready to accept")

    def kill(self) -> None:
        """Kills its backends too, since they would otherwise finish their commits."""
        children = psutil.Process(self.pid).children() if self.is_running else []
        super().kill()
        for child in children:
            with suppress(psutil.NoSuchProcess):
                child.kill()
        psutil.wait_procs(children, timeout=1)

    def copy(self, as_standby: bool = False) -> "PostgresServer":
        """Copies what is committed by now to a new, stopped server.

        A standby gets no later commit.
        """
        other = PostgresServer(self.data.parent, self._password)
        self.run("pg_basebackup", "-d", self.url(), "-D", other.data, "-N", "--checkpoint=fast")
        if as_standby:
            (other.data / "standby.signal").touch(0o644)
        return other

    def promote(self) -> None:
        self.run("pg_ctl", "promote", "-D", self.data)

    def run(self, program: str, *arguments: object) -> None:
        """Runs one of Postgres's own programs."""
        command = _as_its_user(program, *arguments)
        done = subprocess.run(command, cwd=self.data.parent, env={}, capture_output=True, text=True)
        if done.returncode:
            raise CannotRun(f"{program} failed: {done.stderr}")


@contextmanager
def new_postgres() -> Iterator[PostgresServer]:
    """Runs a new Postgres. On exit its folder is removed, with those of its copies."""
    # Not TMPDIR, which the user that Postgres runs as may be unable to enter.
    with TemporaryDirectory(prefix="fanfold-postgres-", dir="/tmp") as name:
        folder, password = Path(name), secrets.token_hex()
        (folder / "password").write_text(password)
        hand_over(folder)
        server = PostgresServer(folder, password)
        login = "--username=fanfold", "--auth=password", "--pwfile=password"
        server.run(
            "initdb", "-D", server.data, *login, "--encoding=UTF8", "--locale=C", "--no-sync"
        )
        with server:
            yield server


def _as_its_user(program: str, *arguments: object) -> list[str]:
    launcher = [sys.executable, "-I", "-S", launch.__file__, os.getpid(), int(signal.SIGQUIT)]
    path = fetched_programs(SERVERS) / program
    return list(map(str, [*launcher, *child_ids(), path, *arguments]))
