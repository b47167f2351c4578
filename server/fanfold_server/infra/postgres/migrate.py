"""Brings the schema up to this release. A released migration is never edited."""

import asyncio
from dataclasses import dataclass, field
from importlib.resources import files

import asyncpg

from fanfold_server.infra.errors import SetupError, Unavailable
from fanfold_server.infra.postgres.database import Connection, Database

OLDEST_POSTGRES = 14
# Processes from before one of these versions keep another cache, and would miss the new ones'
# deletes. Those from before version 8 would also show a post whatever its audience.
_RUN_ALONE = 5, 8
_RUNNING = "SELECT count(*) FROM fanfold.processes WHERE expire_time > clock_timestamp()"
# A process that was killed counts as running for 2 s.
_LOOKS_FOR_RUNNING, _LOOK_SECONDS = 30, 0.1

_TIMEOUT_SECONDS = 24 * 3600
_TABLES_IN = """
SELECT ARRAY(SELECT relname::text FROM pg_class WHERE relnamespace = pg_namespace.oid)
FROM pg_namespace WHERE nspname = $1
"""
# pg_restore adds foreign keys last, so having one shows that a restore has finished.
_RESTORED_VERSION = """
SELECT max(version) FROM fanfold.migrations
WHERE NOT pg_is_in_recovery() AND EXISTS (
    SELECT FROM pg_constraint WHERE conrelid = 'fanfold.posts'::regclass AND contype = 'f'
)
"""
_PREPARE = """
CREATE TABLE fanfold.migrations (
    version integer PRIMARY KEY,
    apply_time timestamptz NOT NULL DEFAULT now()
)
"""


@dataclass(frozen=True)
class Installation:
    cache_namespace: str
    token_key: bytes = field(repr=False)
    # The schema's version before this process migrated it; 0 if there was none.
    found_version: int


def migrations() -> dict[int, str]:
    """The SQL of each version, oldest first."""
    paths = sorted(files(__package__).joinpath("migrations").iterdir(), key=lambda path: path.name)
    return {int(path.name[:4]): path.read_text("utf-8") for path in paths}


async def migrate(database: Database) -> Installation:
    """All or nothing, and safe to run from several processes at once."""
    try:
        async with database.transaction() as connection:
            await _require_a_fit_server(connection)
            return await _migrate(connection, database.schema)
    except Unavailable as error:
        if isinstance(error.__cause__, asyncpg.TargetServerAttributeNotMatched):
            raise SetupError("cannot use postgres_url: it leads to a standby") from None
        raise SetupError(f"cannot use postgres_url: {error.cause}") from None
    except ValueError:
        # A URL that does not parse may be quoted, password and all, in its error.
        raise SetupError("cannot use postgres_url: it is not a valid URL") from None
    except (asyncpg.InsufficientPrivilegeError, asyncpg.ReservedNameError) as error:
        raise SetupError(
            f"cannot set up the schema {database.schema}: {error.args[0]}. Create it for this role "
            f'(CREATE SCHEMA "{database.schema}" AUTHORIZATION ...), or run `fanfold migrate` as '
            "its owner."
        ) from None


async def _require_a_fit_server(connection: Connection) -> None:
    if int(await connection.fetchval("SHOW server_version_num")) < OLDEST_POSTGRES * 10_000:
        raise SetupError(f"Fanfold needs Postgres {OLDEST_POSTGRES} or later")
    if await connection.fetchval("SHOW server_encoding") != "UTF8":
        raise SetupError("the Postgres database must have the UTF8 encoding")
    # Positions and request IDs rely on each statement seeing the latest commits.
    if await connection.fetchval("SHOW default_transaction_isolation") != "read committed":
        raise SetupError("Fanfold's Postgres role must default to READ COMMITTED isolation")


async def _migrate(connection: Connection, schema: str) -> Installation:
    await connection.execute(
        "SELECT pg_advisory_xact_lock(x'46460001'::integer, 0)", timeout=_TIMEOUT_SECONDS
    )
    known, stored = migrations(), await _stored_version(connection, schema)
    if stored > max(known):
        raise SetupError(
            f"the database has schema version {stored}, and this release knows only up to "
            f"{max(known)}: upgrade Fanfold"
        )
    for version, script in known.items():
        if version > stored:
            if version in _RUN_ALONE:
                await _refuse_beside_older_processes(connection)
            await connection.execute(script, timeout=_TIMEOUT_SECONDS)
            await connection.execute("INSERT INTO fanfold.migrations VALUES ($1)", version)
    ((namespace, token_key),) = await connection.fetch(
        "SELECT cache_namespace, token_key FROM fanfold.installation"
    )
    return Installation(namespace, token_key, stored)


async def migrate_restored(database: Database) -> Installation:
    """Migrates only if the schema is whole, since creating one would break a restore under way."""
    async with database.connection() as connection:
        if await restored_version(connection) is None:
            raise SetupError("the schema is missing, or is being restored")
    return await migrate(database)


async def restored_version(connection: Connection) -> int | None:
    """The schema's version. None on a standby, or if the schema is missing or half restored."""
    try:
        version: int | None = await connection.fetchval(_RESTORED_VERSION)
    except (asyncpg.InvalidSchemaNameError, asyncpg.UndefinedTableError):
        return None
    return version


async def _refuse_beside_older_processes(connection: Connection) -> None:
    for _ in range(_LOOKS_FOR_RUNNING):
        if not (count := await connection.fetchval(_RUNNING)):
            return
        await asyncio.sleep(_LOOK_SECONDS)
    raise SetupError(
        f"this upgrade cannot run beside the older release: stop its servers and workers ({count} "
        "still running), and start again. Nothing has been changed."
    )


async def _stored_version(connection: Connection, schema: str) -> int:
    # A query on the catalog sees what another process committed while this one waited.
    tables = await connection.fetchval(_TABLES_IN, schema)
    if tables is None:
        # Not IF NOT EXISTS, which needs the right to create schemas even when there is one.
        await connection.execute(f'CREATE SCHEMA "{schema}"')
    if not tables:
        await connection.execute(_PREPARE)
    elif not {"migrations", "installation", "pull_set"} <= set(tables):
        raise SetupError(
            f"the schema {schema} holds tables that are not Fanfold's, such as {min(tables)}. "
            "Set postgres_schema to a new or empty one."
        )
    return await connection.fetchval("SELECT max(version) FROM fanfold.migrations") or 0
