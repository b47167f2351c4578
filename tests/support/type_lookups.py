"""Looks up each of Postgres's built-in array types once for the process, not once a connection.

asyncpg asks the catalog about a type the first time that a connection meets it, with a query that
takes 5 ms to plan. A test's server opens ten connections, so that was a fifth of Postgres's work.
"""

from types import SimpleNamespace

import asyncpg

# Types below this have the same number, and the same definition, in every database.
_FIRST_UNFIXED_OID = 10_000
_UNNAMED_STATEMENT = SimpleNamespace(name="")


def share_type_lookups():
    look_up, known = asyncpg.Connection._introspect_types, {}

    async def look_up_once(connection, oids, timeout):
        # Without prepared statements, a lookup changes what goes through a pooler. That is tested.
        if max(oids) >= _FIRST_UNFIXED_OID or not connection._stmt_cache_enabled:
            return await look_up(connection, oids, timeout)
        if (key := frozenset(oids)) not in known:
            known[key], _ = await look_up(connection, oids, timeout)
        return known[key], _UNNAMED_STATEMENT

    asyncpg.Connection._introspect_types = look_up_once
