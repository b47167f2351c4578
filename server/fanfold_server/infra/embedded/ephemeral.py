"""The settings and the folder of a server that keeps nothing."""

import shutil
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from fanfold_server.infra.embedded.folders import opened, require_own_dir, try_lock
from fanfold_server.infra.embedded.services import clear_up_after_killed_server
from fanfold_server.infra.errors import SetupError
from fanfold_server.infra.settings import Settings

_PREFIX = "fanfold-ephemeral-"
# With no cache in the process, a delete holds when its call returns.
_FIXED = {"post_lru_seconds": 0, "outbox_cache_seconds": 0, "processes": 1, "run_workers": True}
# Quick to react, and never refusing a test for its pace.
_DEFAULTS = {
    **dict.fromkeys(["poll_seconds", "watch_seconds"], 0.02),
    **dict.fromkeys(["refresh_rate", "overload_seconds", "drain_seconds"], 0),
}


def self_contained(settings: Settings) -> Settings:
    """Made-up users must never land in a real database that the environment happens to name."""
    unset = dict.fromkeys(["postgres_url", "redis_url", "post_redis_url", "bucket_events_topic"])
    own = {"embedded": True, "kafka_servers": (), "worker_lanes": ()}
    return settings.model_copy(update=unset | own)


@asynccontextmanager
async def ephemeral(settings: Settings) -> AsyncIterator[Settings]:
    await _remove_those_of_killed_servers()
    defaults = {name: it for name, it in _DEFAULTS.items() if name not in settings.model_fields_set}
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX))
    with opened(folder) as lock:
        try:
            try_lock(lock)
            changes = {**defaults, **_FIXED, "data_dir": folder}
            yield self_contained(settings).model_copy(update=changes)
        finally:
            shutil.rmtree(folder, ignore_errors=True)


async def _remove_those_of_killed_servers() -> None:
    for folder in _used_folders():
        with suppress(OSError, SetupError):
            require_own_dir(folder)
            with opened(folder) as lock:
                if try_lock(lock):
                    await clear_up_after_killed_server(folder)
                    shutil.rmtree(folder)


def _used_folders() -> set[Path]:
    """One that is still empty may be about to be locked."""
    return {it.parent for it in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/*")}
