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
from urllib.parse import parse_qs, urlsplit

from fanfold_loadtest.fleet.daemon import Daemon, free_ports
from fanfold_server.local import launch
from fanfold_server.local.account import child_ids
from fanfold_server.local.binaries import SERVERS, fetched_programs

_KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
_PACKAGES = [
    *("pgbouncer", "libc6", "libcares2", "libevent-2.1-7t64", "libssl3t64", "libsystemd0"),
    *("libpam0g", "libaudit1", "libcap2", "libcap-ng0", "libzstd1", "zlib1g"),
]


@contextmanager
def pgbouncer(app, prepares):
    """Yields its URL. Its pool is smaller than a server's, so connections change hands often."""
    (port,) = free_ports(1)
    # It runs as Postgres's own user, in the folder of the socket, whose parents are closed to it.
    folder = Path(parse_qs(urlsplit(app.url).query)["host"][0])
    config = folder / f"pgbouncer-{port}.ini"
    config.write_text(
        f"[databases]\napp = host=/proc/self/cwd dbname={app.name} user={app.role}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        "auth_type = any\npool_mode = transaction\ndefault_pool_size = 5\nmax_client_conn = 500\n"
        f"server_round_robin = 1\nmax_prepared_statements = {200 if prepares else 0}\n"
    )
    config.chmod(0o644)
    as_postgres = [sys.executable, "-P", launch.__file__, os.getpid(), int(signal.SIGKILL)]
    command = [*as_postgres, *child_ids(), *_program(), config.name]
    with Daemon(command, config.with_suffix(".log")) as daemon:
        daemon.wait_for_line("process up")
        yield f"postgresql://{app.role}@127.0.0.1:{port}/app?sslmode=disable"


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
