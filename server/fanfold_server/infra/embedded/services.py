"""Stands in for a Postgres or Redis whose URL is not set.

DATA_DIR/embedded/       private; locked by the running server
  urls.json              locked once the children answer
  postgres/  redis/      each child's folder and socket; locked by the child
  postgres.log  redis.log
"""

import asyncio
import fcntl
import json
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from pathlib import Path

from pydantic import SecretStr

from fanfold_server.infra.embedded import postgres, redis
from fanfold_server.infra.embedded.binaries import ensure_binaries
from fanfold_server.infra.embedded.folders import (
    forget_short_path_to,
    make_private_dir,
    opened,
    require_own_dir,
    short_path_to,
    try_lock,
)
from fanfold_server.infra.embedded.leftovers import take_over
from fanfold_server.infra.embedded.server import Server, running
from fanfold_server.infra.errors import SetupError
from fanfold_server.infra.settings import Settings

PROGRAMS_BY_SETTING = {"postgres_url": postgres.PROGRAMS, "redis_url": redis.PROGRAMS}
URLS_FILE = "urls.json"


@asynccontextmanager
async def embedded_services(settings: Settings) -> AsyncIterator[Settings]:
    """Yields the settings with both URLs, once whatever had to be started answers."""
    if not _unset_urls(settings):
        yield settings
        return
    _require_embedded(settings)
    async with AsyncExitStack() as stack:
        try:
            urls = await _start(settings, stack)
        except OSError as error:
            raise SetupError(f"cannot use the data folder {settings.data_dir}: {error}") from None
        yield _with_urls(settings, urls)


def attach_to_embedded(settings: Settings) -> Settings:
    """Fills in the URLs that are not set from the `fanfold serve` on the same data folder."""
    unset = _unset_urls(settings)
    if not unset:
        return settings
    _require_embedded(settings)
    urls = _published_urls(_embedded_dir(settings.data_dir))
    if missing := [f"FANFOLD_{name.upper()}" for name in unset if name not in urls]:
        raise SetupError(
            f"set {' and '.join(missing)}, or pass the --data-dir of a running `fanfold serve` "
            f"that started its own. There is none in {settings.data_dir}."
        )
    return _with_urls(settings, {name: urls[name] for name in unset})


async def clear_up_after_killed_server(data_dir: Path) -> None:
    """Ends its children, and removes what it kept outside the data folder."""
    folder = _embedded_dir(data_dir)
    for name in (postgres.Postgres.name, redis.Redis.name):
        with suppress(FileNotFoundError), opened(folder / name) as lock:
            await take_over(folder / name, lock)
    forget_short_path_to(folder)


def _require_embedded(settings: Settings) -> None:
    if not settings.embedded:
        missing = " and ".join(f"FANFOLD_{name.upper()}" for name in _unset_urls(settings))
        raise SetupError(f"set {missing}: with --no-embedded, Fanfold starts no database itself")


async def _start(settings: Settings, stack: AsyncExitStack) -> dict[str, str]:
    folder = _embedded_dir(settings.data_dir)
    stack.enter_context(_held_alone(folder))
    programs = [program for name in _unset_urls(settings) for program in PROGRAMS_BY_SETTING[name]]
    bin_dir = await asyncio.to_thread(ensure_binaries, settings.bin_dir, programs)
    socket_root = stack.enter_context(short_path_to(folder))

    servers: dict[str, Server] = {}
    if not settings.postgres_url:
        servers["postgres_url"] = postgres.Postgres(bin_dir, socket_root)
    if not settings.redis_url:
        servers["redis_url"] = redis.Redis(bin_dir, socket_root, settings.embedded_redis_mb)
    for server in servers.values():
        await stack.enter_async_context(running(server, folder))

    urls = {name: server.url for name, server in servers.items()}
    stack.enter_context(_published(folder, urls))
    return urls


def _unset_urls(settings: Settings) -> list[str]:
    return [name for name in PROGRAMS_BY_SETTING if not getattr(settings, name)]


def _with_urls(settings: Settings, urls: dict[str, str]) -> Settings:
    return settings.model_copy(update={name: SecretStr(url) for name, url in urls.items()})


def _embedded_dir(data_dir: Path) -> Path:
    # A folder of our own: the data folder may be one whose permissions aren't ours to change.
    return data_dir.expanduser().resolve() / "embedded"


@contextmanager
def _held_alone(folder: Path) -> Iterator[None]:
    folder.parent.mkdir(0o700, parents=True, exist_ok=True)
    make_private_dir(folder)
    with opened(folder) as lock:
        if not try_lock(lock):
            raise SetupError(
                f"another Fanfold server is using {folder.parent}. "
                "Stop it, or pass another --data-dir."
            )
        yield


@contextmanager
def _published(folder: Path, urls: dict[str, str]) -> Iterator[None]:
    path = folder / URLS_FILE
    path.write_text(json.dumps(urls, indent=2) + "\n")
    with opened(path) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            yield
        finally:
            path.unlink(missing_ok=True)


def _published_urls(folder: Path) -> dict[str, str]:
    path = folder / URLS_FILE
    try:
        require_own_dir(folder)
        with opened(path) as lock:
            server_was_killed = try_lock(lock, fcntl.LOCK_SH)
            return {} if server_was_killed else dict(json.loads(path.read_text()))
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise SetupError(f"cannot use the data folder {folder.parent}: {error}") from None
