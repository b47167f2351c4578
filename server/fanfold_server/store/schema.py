"""Points the SQL, which is written for the schema `fanfold`, at another.

A search path would be simpler, but it belongs to a session, and behind PgBouncer there is none.
"""

import re
import zlib
from functools import cache
from typing import Any

import asyncpg

from fanfold_server.config import DEFAULT_SCHEMA

# The top 16 bits of every advisory lock's key. Locks belong to a database, and not to a schema.
_DEFAULT_TAG = 0x4646
_QUALIFIER = re.compile(rf"\b{DEFAULT_SCHEMA}\.")
_KEY_AS_ARGUMENT = re.compile(r"(advisory_xact_lock\w*\(\$\d+)")
_METHODS = "execute", "executemany", "fetch", "fetchrow", "fetchval"


def moved(statement: str, schema: str) -> str:
    """With the schema's own names, and its own advisory locks."""
    tag = _lock_tag(schema)
    statement = _KEY_AS_ARGUMENT.sub(rf"\1 # {(tag ^ _DEFAULT_TAG) << 16}", statement)
    statement = statement.replace(f"x'{_DEFAULT_TAG:x}", f"x'{tag:x}")
    return _QUALIFIER.sub(f'"{schema}".', statement)


def _lock_tag(schema: str) -> int:
    """Stored, in function bodies. It keeps clear of the small keys that an app would pick."""
    return 0x1000 + zlib.crc32(schema.encode()) % 0x7000


@cache
def connection_class(schema: str) -> type[Any]:
    if schema == DEFAULT_SCHEMA:
        return asyncpg.Connection

    # Users' text is never part of a statement, so there are few, and none of it is rewritten.
    known = cache(moved)

    def moving(name: str) -> Any:
        method = getattr(asyncpg.Connection, name)
        return lambda self, statement, *arguments, **options: method(
            self, known(statement, schema), *arguments, **options
        )

    methods = {name: moving(name) for name in _METHODS}
    return type("ConnectionToSchema", (asyncpg.Connection,), methods)
