"""A proxy in front of the tests' shared Postgres or Redis."""

from contextlib import asynccontextmanager
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

from fanfold_loadtest.fleet.proxy import proxying


@asynccontextmanager
async def proxy_to(url):
    """Yields the proxy, with the `url` that goes through it."""
    parts = urlsplit(url)
    if parts.scheme == "unix":
        target, template = Path(unquote(parts.path)), "redis://127.0.0.1:{}"
    else:
        folder = parse_qs(parts.query).get("host")
        target = Path(folder[0], ".s.PGSQL.5432") if folder else parts.port
        template = f"postgresql://{parts.username}@127.0.0.1:{{}}{parts.path}?sslmode=disable"
    async with proxying(target) as proxy:
        proxy.url = template.format(proxy.port)
        yield proxy
