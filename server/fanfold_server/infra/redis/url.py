"""What a Redis URL says: the servers to ask first, and how to log in to any of them."""

from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote, urlsplit

from redis.asyncio.connection import AbstractConnection, Connection, parse_url
from redis.exceptions import RedisError

from fanfold_server.infra.errors import SetupError

Address = tuple[str, int]

_PORT, _SENTINEL_PORT = 6379, 26379
_FORMS = (
    "redis://HOST:PORT, unix://PATH, redis+cluster://HOST:PORT,HOST:PORT or "
    "redis+sentinel://HOST:PORT,HOST:PORT/NAME, with rediss for TLS"
)


@dataclass(frozen=True)
class RedisUrl:
    # "cluster", "sentinel", or "" for whatever the one server turns out to be.
    kind: str
    seeds: list[Address]
    # What the Sentinels call the primary.
    service: str
    _options: dict[str, Any] = field(repr=False)
    _sentinel_login: dict[str, Any] = field(repr=False)

    @classmethod
    def parse(cls, setting: str, url: str) -> "RedisUrl":
        try:
            parsed = cls._parse(url)
            parsed.connection(parsed.seeds[0])
        except (ValueError, TypeError, RedisError):
            # The error's own text could quote the password.
            raise SetupError(f"{setting} is not a Redis URL with known options: {_FORMS}") from None
        return parsed

    @classmethod
    def _parse(cls, url: str) -> "RedisUrl":
        scheme, _, rest = url.partition("://")
        scheme, _, kind = scheme.partition("+")
        if kind not in ("", "cluster", "sentinel"):
            raise ValueError
        authority = rest.partition("?")[0].partition("/")[0]
        login, at, hosts = authority.rpartition("@")
        path, mark, query = rest.removeprefix(authority).partition("?")
        service = ""
        if kind == "sentinel":
            service, slash, database = path[1:].partition("/")
            path = slash + database
        named = hosts.split(",")
        if (kind == "sentinel" and not service) or (len(named) > 1 and not kind):
            raise ValueError
        options: dict[str, Any] = {
            **parse_url(f"{scheme}://{login}{at}{named[0]}{path}{mark}{query}"),
            "protocol": 2,
            "socket_timeout": None,
        }
        sentinel_login = {
            name: options.pop(f"sentinel_{name}", None) for name in ("username", "password")
        }
        port = _SENTINEL_PORT if service else _PORT
        seeds = [urlsplit(f"//{host}") for host in named]
        addresses = [(seed.hostname or "localhost", seed.port or port) for seed in seeds]
        return cls(kind, addresses, unquote(service), options, sentinel_login | {"db": 0})

    def connection(self, address: Address) -> AbstractConnection:
        return _connection(self._options, address)

    def sentinel_connection(self, address: Address) -> AbstractConnection:
        return _connection(self._options | self._sentinel_login, address)


def _connection(options: dict[str, Any], address: Address) -> AbstractConnection:
    options = options | ({} if "path" in options else {"host": address[0], "port": address[1]})
    connection: AbstractConnection = options.pop("connection_class", Connection)(**options)
    return connection
