"""The embedded Postgres."""

import asyncio
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from signal import Signals

import asyncpg
import psutil

from fanfold_server.infra.embedded.home import Home
from fanfold_server.infra.errors import SetupError

PROGRAMS = ("initdb", "postgres")
ROLE = DATABASE = "fanfold"
PORT = 5432  # No TCP port is opened. Postgres only uses this number in the name of its socket.
PID_FILE = "postmaster.pid"
PROBE_TIMEOUT_SECONDS = 5

# Given on the command line, so that no configuration file can change them.
FIXED_SETTINGS = {
    "listen_addresses": "",
    "port": PORT,
    # Relative to the data folder, so it fits however long that folder's path is.
    "unix_socket_directories": "..",
    "unix_socket_permissions": "0700",
    # The default keeps files in /dev/shm, which is outside the private folder, and is often
    # too small in a container.
    "dynamic_shared_memory_type": "mmap",
    "fsync": "on",
}
# Written to postgresql.conf once, so that an operator can change them.
TUNING = """
max_connections = 200
shared_buffers = 256MB
work_mem = 16MB
maintenance_work_mem = 256MB
max_wal_size = 8GB
random_page_cost = 1.1
jit = off
log_checkpoints = off
"""


class Postgres:
    name = "postgres"
    # A fast shutdown. SIGTERM would wait for every client to leave.
    stop_signal = Signals.SIGINT

    def __init__(self, bin_dir: Path, socket_root: Path) -> None:
        self._bin_dir = bin_dir
        self.url = f"postgresql://{ROLE}@/{DATABASE}?host={socket_root / self.name}&port={PORT}"

    async def prepare(self, home: Home) -> Sequence[str | Path]:
        data = home.folder / "data"
        if data.exists():
            await self._require_same_major(home, data)
            _remove_stale_lock_files(data)
        else:
            await self._initialise(home, data)
        return [
            self._bin_dir / "postgres",
            *("-D", home.folder_for_child / data.name),
            f"--cluster_name={home.marker}",
            *(f"--{name}={value}" for name, value in FIXED_SETTINGS.items()),
        ]

    async def is_ready(self) -> bool:
        try:
            connection = await asyncpg.connect(
                self.url, database="postgres", timeout=PROBE_TIMEOUT_SECONDS
            )
        except (OSError, asyncpg.CannotConnectNowError, asyncpg.PostgresConnectionError):
            return False
        except asyncpg.PostgresError as error:
            raise SetupError(f"the embedded Postgres refuses connections: {error}") from None
        try:
            if not await connection.fetch("SELECT FROM pg_database WHERE datname = $1", DATABASE):
                await connection.execute(f"CREATE DATABASE {DATABASE}")
        finally:
            await connection.close()
        return True

    async def _initialise(self, home: Home, data: Path) -> None:
        # Built aside and renamed, so a folder under the real name is always whole.
        draft = data.with_suffix(".draft")
        await asyncio.to_thread(shutil.rmtree, draft, ignore_errors=True)
        await home.run(
            self._bin_dir / "initdb",
            f"--pgdata={home.folder_for_child / draft.name}",
            f"--username={ROLE}",
            "--encoding=UTF8",
            "--locale=C",
            "--no-instructions",
            # Only this user can reach the socket, in its private folder.
            "--auth-local=trust",
            "--auth-host=reject",
        )
        with (draft / "postgresql.conf").open("a") as configuration:
            configuration.write(TUNING)
        draft.rename(data)

    async def _require_same_major(self, home: Home, data: Path) -> None:
        made_by = (await asyncio.to_thread((data / "PG_VERSION").read_text)).strip()
        version = await home.run(self._bin_dir / "postgres", "--version")
        major = re.search(r"\(PostgreSQL\) (\d+)", version)
        if major and major[1] != made_by:
            raise SetupError(
                f"{data} was made by Postgres {made_by}, but {self._bin_dir} holds Postgres "
                f"{major[1]}. Pass a --bin-dir with Postgres {made_by}, or another --data-dir."
            )


def _remove_stale_lock_files(data: Path) -> None:
    """Postgres would mistake any process with the old pid, even a zombie, for a live server."""
    if not _may_be_running_by_hand(data):
        (data / PID_FILE).unlink(missing_ok=True)
        data.with_name(f".s.PGSQL.{PORT}.lock").unlink(missing_ok=True)


def _may_be_running_by_hand(data: Path) -> bool:
    try:
        # In single-user mode, Postgres records its pid negated.
        process = psutil.Process(abs(int((data / PID_FILE).read_bytes().partition(b"\n")[0])))
        return (
            process.name() == "postgres"
            and process.status() != psutil.STATUS_ZOMBIE
            and Path(process.cwd()) == data
        )
    except (FileNotFoundError, ValueError, psutil.NoSuchProcess):
        return False
    except psutil.AccessDenied:
        return True
