"""A throwaway nginx on loopback, which runs deploy/nginx/fanfold.conf as it is."""

import os
import resource
import signal
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from fanfold_loadtest.errors import CannotRun
from fanfold_loadtest.fleet.daemon import dying_with_us
from fanfold_loadtest.fleet.ports import reserve_addresses
from fanfold_server.infra.embedded.binaries import Bundle, fetched_programs

PROGRAMS = Bundle("nginx", "nginx1", ("nginx >=1.26,<2",), "Only runs behind nginx need it.")
CONFIG = Path(__file__).parents[2] / "deploy/nginx/fanfold.conf"
_MAX_CONNECTIONS = 16_384
_START_SECONDS = 30
_POLL_SECONDS = 0.02


@contextmanager
def nginx_before(addresses: Sequence[str], folder: Path) -> Iterator[str]:
    """Yields the HOST:PORT of an nginx over those servers. Its log is nginx.log, in `folder`."""
    if not CONFIG.exists():
        raise CannotRun(f"{CONFIG} is missing: run this from a clone of Fanfold")
    # The one in bin/ is a wrapper that sets a prefix of its own.
    program = fetched_programs(PROGRAMS).with_name("sbin") / "nginx"
    folder = folder.absolute()
    address = reserve_addresses(1)[0]
    _configure(folder, address, addresses)
    # SIGKILL would orphan its worker.
    command = dying_with_us(
        [program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"], signal.SIGTERM
    )
    log, pid_file = folder / "nginx.log", folder / "nginx.pid"
    pid_file.unlink(missing_ok=True)
    with (
        log.open("w") as output,
        subprocess.Popen(command, stdout=output, stderr=output) as process,
    ):
        try:
            deadline = time.monotonic() + _START_SECONDS
            # It writes that file once it listens.
            while not pid_file.exists():
                if process.poll() is not None or time.monotonic() > deadline:
                    raise CannotRun(f"nginx did not start:\n{log.read_text()[-2000:]}")
                time.sleep(_POLL_SECONDS)
            yield address
        finally:
            process.terminate()


def _configure(folder: Path, listen: str, addresses: Sequence[str]) -> None:
    (folder / "fanfold").mkdir(parents=True, exist_ok=True)
    (folder / "fanfold/listen.conf").write_text(f"listen {listen};\n")
    (folder / "fanfold/servers.conf").write_text(
        "".join(f"server {address} max_fails=3 fail_timeout=2s;\n" for address in addresses)
    )
    connections = min(_MAX_CONNECTIONS, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    # Root's worker would otherwise become nobody, who may not enter the folder.
    user = "user root root;" if os.geteuid() == 0 else ""
    kinds = ("client_body", "proxy", "fastcgi", "scgi", "uwsgi")
    (folder / "nginx.conf").write_text(
        f"""{user}
daemon off;
pid nginx.pid;
error_log stderr warn;
worker_rlimit_nofile {connections};
events {{ worker_connections {connections}; }}
http {{
    access_log off;
    {" ".join(f"{kind}_temp_path temp;" for kind in kinds)}
    include "{CONFIG}";
}}
"""
    )
