"""Points the SQL, which is written for the schema `fanfold`, at another.

A search path would be simpler, but it belongs to a session, and behind PgBouncer there is none.
"""

import re
from functools import cache
from typing import Any

import asyncpg

from fanfold_server.config import DEFAULT_SCHEMA

_QUALIFIER = re.compile(rf"\b{DEFAULT_SCHEMA}\.")


@cache
def connection_class(schema: str) -> type[Any]:
    if schema == DEFAULT_SCHEMA:
        return asyncpg.Connection

    # Users' text is never part of a statement, so there are few, and none of it is rewritten.
    @cache
    def moved(statement: str) -> str:
        return _QUALIFIER.sub(f'"{schema}".', statement)

    def moving(name: str) -> Any:
        method = getattr(asyncpg.Connection, name)
        return lambda self, statement, *arguments, **options: method(
            self, moved(statement), *arguments, **options
        )

    methods = {name: moving(name) for name in ("execute", "fetch", "fetchrow", "fetchval")}
    return type("ConnectionToSchema", (asyncpg.Connection,), methods)
