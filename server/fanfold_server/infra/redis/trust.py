"""What this process may use each Redis primary for.

A primary that has gone back in time holds posts that were since blocked, deleted or made private.
So trust is withdrawn here at the first *sign* of that (a new replication ID, or an older
heartbeat), without asking Postgres. Only app/failover/watch.py gives it back.
"""

import asyncio
from collections.abc import Container
from contextlib import suppress
from enum import IntEnum
from typing import NamedTuple

from fanfold_server.infra.redis.url import Address


class Use(IntEnum):
    PROBING = 0
    # Every process uses this primary, so a write here reaches all readers.
    WRITING = 1
    # It also lacks no earlier write, so its values may be shown.
    READING = 2


class SeenHeartbeat(NamedTuple):
    key: bytes
    number: int
    # When the key was made.
    birth_us: int


class Server:
    """One Redis dataset behind an address. A new replication ID there makes a new Server."""

    def __init__(self, fit_for: Use) -> None:
        self.fit_for = fit_for
        self.replaced = asyncio.Event()


class Standing:
    """How far this process trusts the Redis at one address.

    All its connections there share this.
    """

    def __init__(self, fit_for: Use) -> None:
        self.server = Server(fit_for)
        # While set, nothing from it may be shown, even if its server is fit for reading.
        self.is_suspended = False
        # None until a connection has asked, and empty if the server does not say.
        self.replication_id: str | None = None
        self.heartbeat: SeenHeartbeat | None = None
        # How many signs of going back there have been, and how many of them Postgres knows of.
        self.signs = self.reported_signs = 0
        # Postgres has a record of this server, so its old heartbeat may now be overwritten.
        self.is_reported = False

    def allows(self, use: Use, server: Server) -> bool:
        return use <= server.fit_for and not (self.is_suspended and use is Use.READING)

    def identify(self, replication_id: str, is_suspect: bool = False) -> Server:
        if self.replication_id not in (None, replication_id):
            # The other connections may lead to the former primary, and must be made again.
            self.server.fit_for = Use.PROBING
            self.server.replaced.set()
            self.server, is_suspect = Server(Use.PROBING), True
        self.replication_id = replication_id
        if is_suspect:
            self.suspect()
        return self.server

    def note_replica(self) -> None:
        """Distrusts a server that is now a replica: its data may be replaced at any time."""
        self.identify("none, as a replica")

    def compare_heartbeat(self, seen: SeenHeartbeat, stored: bytes | None) -> None:
        """Suspects the server if its stored heartbeat is older than the one `seen` earlier.

        `seen` must be from before the key was read. A key that was created since then only means a
        flush or an eviction, which is harmless.
        """
        with suppress(ValueError):
            number, *_, birth_us = (stored or b"").split()
            if int(number) < seen.number and int(birth_us) <= seen.birth_us:
                self.suspect()

    def suspect(self) -> None:
        self.signs += 1
        self.server.fit_for, self.heartbeat, self.is_reported = Use.PROBING, None, False


class Trust(dict[Address, Standing]):
    def __init__(self, at_first: Use) -> None:
        self._at_first = at_first
        self._is_suspended = False

    def __missing__(self, address: Address) -> Standing:
        self[address] = Standing(self._at_first)
        self[address].is_suspended = self._is_suspended
        return self[address]

    def suspend(self, is_suspended: bool) -> None:
        self._is_suspended = is_suspended
        for standing in self.values():
            standing.is_suspended = is_suspended

    def keep_only(self, primaries: Container[Address]) -> None:
        """Distrusts the servers that are no longer primaries, since they now miss writes."""
        for address, standing in self.items():
            if address not in primaries:
                standing.server.fit_for, standing.is_reported = self._at_first, False
