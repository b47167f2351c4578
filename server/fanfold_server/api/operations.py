"""What operators change: the flags, and dead-lettered jobs."""

from collections.abc import Callable, Sequence

from fanfold_server.infra.postgres.database import Database
from fanfold_server.infra.settings import Settings
from fanfold_server.jobs import store as jobs
from fanfold_server.timelines import flags
from fanfold_server.timelines.flags import Flags


class Operations:
    def __init__(
        self, database: Database, wake_worker: Callable[[], None], settings: Settings
    ) -> None:
        self._database = database
        self._wake_worker = wake_worker
        self._settings = settings

    async def update_flags(self, changes: Flags, reset: Sequence[str]) -> Flags:
        """The flags in force, with the settings standing in for those that are not set."""
        async with self._database.connection() as connection:
            stored = await flags.update(connection, changes, reset)
        expiry_days = self._settings.timeline_expiry_days
        return Flags(
            stored.celebrity_threshold or self._settings.celebrity_threshold,
            min(stored.active_window_days or expiry_days, expiry_days),
        )

    async def retry_jobs(self, positions: Sequence[int] | None) -> int:
        async with self._database.connection() as connection:
            retried = await jobs.retry(connection, positions)
        self._wake_worker()
        return retried
