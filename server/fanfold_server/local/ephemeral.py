"""The settings and the folder of a server that keeps nothing."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fanfold_server.config import Settings
from fanfold_server.errors import SetupError
from fanfold_server.local.folders import opened, require_own_dir, try_lock

_PREFIX = "fanfold-ephemeral-"
# With no cache in the process, a delete holds when its call returns.
_FIXED = {"post_lru_seconds": 0, "outbox_cache_seconds": 0, "processes": 1, "run_workers": True}
_DEFAULTS = {"poll_seconds": 0.02, "refresh_rate": 0, "drain_seconds": 0}


def self_contained(settings: Settings) -> Settings:
    """Made-up users must never land in a real database that the environment happens to name."""
    unset = dict.fromkeys(["postgres_url", "redis_url", "post_redis_url", "bucket_events_topic"])
    own = {"embedded": True, "kafka_servers": (), "worker_lanes": ()}
    return settings.model_copy(update=unset | own)


@contextmanager
def ephemeral(settings: Settings) -> Iterator[Settings]:
    _remove_those_of_killed_servers()
    defaults = {name: it for name, it in _DEFAULTS.items() if name not in settings.model_fields_set}
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX))
    with opened(folder) as lock:
        try:
            try_lock(lock)
            changes = {**defaults, **_FIXED, "data_dir": folder}
            yield self_contained(settings).model_copy(update=changes)
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def _remove_those_of_killed_servers() -> None:
    # A folder that is still empty may be about to be locked.
    for folder in {it.parent for it in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/*")}:
        with suppress(OSError, SetupError):
            require_own_dir(folder)
            with opened(folder) as lock:
                if try_lock(lock):
                    shutil.rmtree(folder)
