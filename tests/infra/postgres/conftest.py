import secrets
from dataclasses import dataclass
from urllib.parse import urlsplit

import asyncpg
import pytest


@dataclass
class AppDatabase:
    """An app's own database, with a role for Fanfold that has no rights in it yet."""

    name: str
    role: str
    url: str
    # As the superuser.
    sql: asyncpg.Connection

    async def give_schema(self, schema):
        await self.sql.execute(f'CREATE SCHEMA "{schema}" AUTHORIZATION {self.role}')


@pytest.fixture
async def app(urls):
    name = f"app_{secrets.token_hex(4)}"
    admin = await asyncpg.connect(urls["postgres_url"])
    await admin.execute(f"CREATE ROLE {name} LOGIN")
    await admin.execute(f"CREATE DATABASE {name}")
    sql = await asyncpg.connect(urls["postgres_url"], database=name)
    await sql.execute(f"""
        REVOKE ALL ON SCHEMA public FROM public;
        REVOKE TEMPORARY ON DATABASE {name} FROM public;
        CREATE TABLE public.posts (id integer PRIMARY KEY, caption text);
        INSERT INTO public.posts VALUES (1, 'Ours')
    """)
    url = f"postgresql://{name}@/{name}?{urlsplit(urls['postgres_url']).query}"
    yield AppDatabase(name, name, url, sql)
    await sql.close()
    await admin.execute(f"DROP DATABASE {name} WITH (FORCE)")
    await admin.execute(f"DROP ROLE {name}")
    await admin.close()
