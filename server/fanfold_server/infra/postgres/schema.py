"""Points the SQL, which is written for the schema `fanfold`, at another.

A search path would be simpler, but it belongs to a session, and behind PgBouncer there is none.
So statements and migrations keep to two spellings, which stand for the schema:

    fanfold.   before every table and function
    x'4646     at the start of every advisory lock's key, since locks belong to a whole database

The locks with two keys are x'46460001' for migrations, x'46460002' for the slots of expensive
queries, x'46460003' for the pull set, x'46460004' for imports and x'46460005' for notifications.
"""

import zlib
from functools import cache
from typing import Any

import asyncpg

from fanfold_server.infra.settings import DEFAULT_SCHEMA

_METHODS = "execute", "executemany", "fetch", "fetchrow", "fetchval"


def for_schema(statement: str, schema: str) -> str:
    # The tag ends up in stored function bodies, so it must never change. It avoids the small lock
    # keys that an app would pick.
    lock_tag = 0x1000 + zlib.crc32(schema.encode()) % 0x7000
    return statement.replace("x'4646", f"x'{lock_tag:x}").replace("fanfold.", f'"{schema}".')


@cache
def connection_class(schema: str) -> type[Any]:
    if schema == DEFAULT_SCHEMA:
        return asyncpg.Connection

    # Statements never contain users' text. So there are few to cache, and no such text is altered.
    known = cache(for_schema)

    def in_schema(name: str) -> Any:
        method = getattr(asyncpg.Connection, name)
        return lambda self, statement, *arguments, **options: method(
            self, known(statement, schema), *arguments, **options
        )

    methods = {name: in_schema(name) for name in _METHODS}
    return type("ConnectionToSchema", (asyncpg.Connection,), methods)
