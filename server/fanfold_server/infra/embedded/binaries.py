"""Finds the Postgres and Redis programs, and fetches them the first time."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import platformdirs
import structlog

from fanfold_server.infra.embedded.folders import opened, require_only_root_can_replace, try_lock
from fanfold_server.infra.errors import SetupError

log = structlog.get_logger()

CHANNEL = "conda-forge"
DOWNLOAD_TIMEOUT_SECONDS = 1800
POLL_SECONDS = 0.1
ALTERNATIVES = (
    "Pass --bin-dir with a folder that holds initdb, postgres and redis-server, "
    "or set FANFOLD_POSTGRES_URL and FANFOLD_REDIS_URL to servers of your own."
)


class Bundle(NamedTuple):
    """Conda packages that are installed together."""

    title: str
    prefix_name: str
    packages: tuple[str, ...]
    # What an error advises if the packages cannot be fetched.
    advice: str


# A data folder can only be opened by the Postgres major version that made it.
SERVERS = Bundle(
    "Postgres and Redis", "postgres18-redis8", ("postgresql 18.*", "redis-server 8.*"), ALTERNATIVES
)


def ensure_binaries(bin_dir: Path | None, programs: Sequence[str]) -> Path:
    """Returns the folder that holds `programs`. Blocks while they are fetched."""
    folder = bin_dir.expanduser().absolute() if bin_dir else fetched_programs(SERVERS)
    missing = [name for name in programs if not shutil.which(folder / name)]
    if missing:
        advice = ALTERNATIVES if bin_dir else f"Delete {folder.parent} to fetch them again."
        raise SetupError(f"cannot find {', '.join(missing)} in {folder}. {advice}")
    if os.geteuid() == 0:
        for name in programs:
            require_only_root_can_replace(folder / name)
    return folder


def fetched_programs(bundle: Bundle) -> Path:
    return fetch_once(_cache_dir(), bundle=bundle) / "bin"


def fetch_once(cache_dir: Path, channel: str = CHANNEL, bundle: Bundle = SERVERS) -> Path:
    """Returns the conda prefix under `cache_dir`, after installing it if need be."""
    prefix = cache_dir / bundle.prefix_name
    # Packages have the prefix written into them, so it can't be built aside and renamed.
    complete = prefix / ".complete"
    try:
        if complete.exists():
            return prefix
        _make_readable_dir(cache_dir)
        with opened(cache_dir / "download.lock", os.O_RDWR | os.O_CREAT) as lock:
            _wait_for_turn(lock, bundle)
            if not complete.exists():
                shutil.rmtree(prefix, ignore_errors=True)
                _make_readable_dir(prefix)
                _download(channel, bundle, prefix, lock)
                os.sync()
                complete.touch(0o644)
    except OSError as error:
        raise SetupError(f"cannot install {bundle.title}: {error}. {bundle.advice}") from None
    return prefix


def _cache_dir() -> Path:
    # Root's home is closed to the account that Postgres runs as.
    if os.geteuid() == 0:
        return Path("/var/cache/fanfold")
    return platformdirs.user_cache_path("fanfold")


def _make_readable_dir(path: Path) -> None:
    path.mkdir(0o755, parents=True, exist_ok=True)
    if os.geteuid() == 0:
        require_only_root_can_replace(path)
    path.chmod(0o755)


def _wait_for_turn(lock: int, bundle: Bundle) -> None:
    for attempt in range(int(DOWNLOAD_TIMEOUT_SECONDS / POLL_SECONDS)):
        if try_lock(lock):
            return
        if attempt == 0:
            log.info(f"waiting for another process to download {bundle.title}", notice=True)
        time.sleep(POLL_SECONDS)
    raise SetupError(f"another process's download of {bundle.title} is stuck. {bundle.advice}")


def _download(channel: str, bundle: Bundle, prefix: Path, lock: int) -> None:
    log.info(f"downloading {bundle.title}, once", channel=channel, into=str(prefix), notice=True)
    script = Path(__file__).with_name("download.py")
    try:
        subprocess.run(
            [sys.executable, "-P", script, channel, prefix, *bundle.packages],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            # If this process is killed, the download keeps others out until it ends.
            pass_fds=[lock],
            umask=0o022,
            timeout=DOWNLOAD_TIMEOUT_SECONDS,
            check=True,
        )
    except subprocess.CalledProcessError as error:
        reason = error.stderr.strip() or f"exit status {error.returncode}"
    except subprocess.TimeoutExpired:
        reason = f"not done after {DOWNLOAD_TIMEOUT_SECONDS} s"
    else:
        return
    raise SetupError(f"cannot download {bundle.title} from {channel}: {reason}\n{bundle.advice}")
