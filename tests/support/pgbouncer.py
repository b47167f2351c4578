"""A real PgBouncer in transaction mode.

Prepared statements need 1.21, which neither conda-forge nor Debian 12 has. So unless PGBOUNCER
names a program, Debian 13's is unpacked, once, with the libraries that it runs on.
"""

import fcntl
import os
import platform
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import parse_qs, urlsplit

from fanfold_loadtest.fleet.daemon import Daemon
from fanfold_loadtest.fleet.ports import reserve_ports
from fanfold_server.infra.embedded import launch
from fanfold_server.infra.embedded.account import child_ids, hand_over
from fanfold_server.infra.embedded.binaries import SERVERS, fetched_programs

_KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
_PACKAGES = [
    *("pgbouncer", "libc6", "libcares2", "libevent-2.1-7t64", "libssl3t64", "libsystemd0"),
    *("libpam0g", "libaudit1", "libcap2", "libcap-ng0", "libzstd1", "zlib1g"),
]


@contextmanager
def pgbouncer(url, prepares, pool_size=5):
    """Yields its URL. Its pool is smaller than a server's, so connections change hands often."""
    (port,) = reserve_ports(1)
    parts = urlsplit(url)
    role = parts.username
    with TemporaryDirectory(prefix="fanfold-pgbouncer-", dir="/tmp") as name:
        if parts.port:
            folder, server = (
                Path(name),
                f"host=127.0.0.1 port={parts.port} password={parts.password}",
            )
            hand_over(folder)
        else:
            # It runs as Postgres's user, in the socket's folder, whose parents are closed to it.
            folder, server = Path(parse_qs(parts.query)["host"][0]), "host=/proc/self/cwd"
        config = folder / f"pgbouncer-{port}.ini"
        config.write_text(
            f"[databases]\napp = {server} dbname={parts.path[1:]} user={role}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = any\npool_mode = transaction\ndefault_pool_size = {pool_size}\n"
            "max_client_conn = 500\nserver_round_robin = 1\n"
            f"max_prepared_statements = {200 if prepares else 0}\n"
        )
        config.chmod(0o644)
        as_postgres = [sys.executable, "-P", launch.__file__, os.getpid(), int(signal.SIGKILL)]
        command = [*as_postgres, *child_ids(), *_program(), config.name]
        with Daemon(command, config.with_suffix(".log")) as daemon:
            daemon.wait_for_line("process up")
            yield f"postgresql://{role}@127.0.0.1:{port}/app?sslmode=disable"


def _program():
    if named := os.environ.get("PGBOUNCER"):
        return [named]
    cache = fetched_programs(SERVERS).parents[1]
    root = cache / "pgbouncer-debian13"
    with (cache / "pgbouncer.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (root / ".complete").exists():
            _unpack(root)
            (root / ".complete").touch()
    (libraries,) = root.glob("usr/lib/*-linux-gnu")
    (loader,) = libraries.glob("ld-linux-*")
    return [loader, "--library-path", libraries, root / "usr/sbin/pgbouncer"]


def _unpack(root):
    """With lists of its own, so that the machine's packages stay as they are."""
    assert _KEYRING.exists(), "on another system than Debian, set PGBOUNCER to one of 1.21 or later"

    def run(*command):
        done = subprocess.run(command, cwd=root, capture_output=True, text=True, umask=0o022)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    (root / "lists/partial").mkdir(parents=True, exist_ok=True)
    root.chmod(0o755)
    release = f"Release: {platform.freedesktop_os_release()['VERSION_CODENAME']}"
    mirrors = run("apt-get", "indextargets", "--no-release-info", "--format=$(REPO_URI)", release)
    source = f"deb [signed-by={_KEYRING}] {mirrors.split()[0]} trixie main\n"
    (root / "sources.list").write_text(source)
    apt = ["apt-get", "-o", f"Dir::Etc::sourcelist={root}/sources.list"]
    apt += ["-o", "Dir::Etc::sourceparts=-", "-o", f"Dir::State::lists={root}/lists"]
    apt += ["-o", f"Dir::Cache={root}"]
    run(*apt, "update")
    run(*apt, "download", *(f"{name}/trixie" for name in _PACKAGES))
    for package in root.glob("*.deb"):
        run("dpkg-deb", "--extract", package, root)
