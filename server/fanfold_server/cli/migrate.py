"""`fanfold migrate`."""

import asyncio

from fanfold_server.cli.options import Config
from fanfold_server.cli.render import say
from fanfold_server.infra.settings import Settings, load_settings


def migrate(config: Config = None) -> None:
    """Create or upgrade Fanfold's tables in FANFOLD_POSTGRES_URL. Safe to run twice at once."""
    say(asyncio.run(_migrate(load_settings(config))))


async def _migrate(settings: Settings) -> str:
    from fanfold_server.infra.postgres import migrate as schema
    from fanfold_server.infra.postgres.database import Database

    async with Database.of(settings, 1) as database:
        found = (await schema.migrate(database)).found_version
    name, latest = settings.postgres_schema, max(schema.migrations())
    if found == latest:
        return f"The schema {name} is up to date, at version {latest}."
    return f"Migrated the schema {name} from version {found} to {latest}."
