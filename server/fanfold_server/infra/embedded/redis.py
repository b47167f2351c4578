"""The embedded Redis: a cache that always starts empty."""

from collections.abc import Sequence
from pathlib import Path
from signal import Signals

from redis import RedisError
from redis.asyncio import Redis as Client

from fanfold_server.infra.embedded.home import Home

PROGRAMS = ("redis-server",)
SOCKET_NAME = "redis.sock"
SNAPSHOT_NAME = "dump.rdb"


class Redis:
    name = "redis"
    stop_signal = Signals.SIGTERM

    def __init__(self, bin_dir: Path, socket_root: Path, memory_mb: int) -> None:
        self._bin_dir = bin_dir
        self._memory_mb = memory_mb
        self.url = f"unix://{socket_root / self.name / SOCKET_NAME}"

    async def prepare(self, home: Home) -> Sequence[str | Path]:
        # Redis loads a snapshot that someone asked for with SAVE, even with saving turned off.
        (home.folder / SNAPSHOT_NAME).unlink(missing_ok=True)
        return [
            self._bin_dir / "redis-server",
            *("--proc-title-template", f"{{title}} {home.marker}"),
            *("--port", "0"),
            *("--unixsocket", SOCKET_NAME),
            *("--unixsocketperm", "700"),
            *("--save", ""),
            *("--appendonly", "no"),
            *("--dbfilename", SNAPSHOT_NAME),
            *("--maxmemory", f"{self._memory_mb}mb"),
            *("--maxmemory-policy", "volatile-ttl"),
        ]

    async def is_ready(self) -> bool:
        try:
            async with Client.from_url(self.url) as client:
                return bool(await client.ping())
        except RedisError:
            return False
