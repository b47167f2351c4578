"""While fan-out is behind, has the heaviest authors' new posts pulled instead of pushed."""

import structlog

from fanfold_server.infra.postgres.database import Database
from fanfold_server.infra.settings import Settings
from fanfold_server.jobs import store as jobs
from fanfold_server.timelines import flags

log = structlog.get_logger()


async def adjust(database: Database, settings: Settings) -> None:
    """Every process runs it, since the workers may be what is missing."""
    most_jobs, most_lag = settings.relief_jobs, settings.relief_lag_seconds
    async with database.connection() as connection:
        if not most_jobs:
            # Backpressure may have been turned off while it was in force.
            await flags.end_backpressure(connection, settings.relief_calm_seconds)
            return
        waiting, lag, has_backpressure = await jobs.strain(connection, most_jobs + 1)
        if waiting > most_jobs or lag > most_lag:
            threshold = await flags.increase_backpressure(
                connection, settings.celebrity_threshold, settings.relief_min_followers, most_lag
            )
            if threshold:
                log.warning("fan-out is behind, so more authors are pulled", threshold=threshold)
        # End it only well under the limits, or it would come and go with each post.
        elif (
            has_backpressure
            and waiting <= most_jobs / 2
            and lag <= most_lag / 2
            and await flags.end_backpressure(connection, settings.relief_calm_seconds)
        ):
            log.info("fan-out has caught up, so the threshold is back")
