"""Gets each command to the Redis primary that holds its keys."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Sequence
from typing import Any, Protocol

from redis.crc import key_slot
from redis.exceptions import AskError, MovedError, TryAgainError

from fanfold_server.infra.errors import Unavailable
from fanfold_server.infra.redis.node import Argument, Node, Nodes
from fanfold_server.infra.redis.topology import OnePrimary, SlotMap
from fanfold_server.infra.redis.trust import Use
from fanfold_server.infra.redis.url import Address

_MAX_REDIRECTS = 8
_TRY_AGAIN_SECONDS = 0.02

Command = tuple[Argument, ...]


class Transport(Protocol):
    def send(self, key: bytes, *command: Argument) -> Awaitable[Any]:
        """Runs a command whose keys all share `key`'s slot."""

    def send_all(self, keys: Sequence[bytes], commands: Sequence[Command]) -> Awaitable[list[Any]]:
        """Runs each command in its key's slot. One that failed has its exception for a reply."""

    def group(self, keys: Sequence[bytes]) -> list[list[int]] | None:
        """The indexes of the keys that one command may name together; None when all may."""

    def primaries(self) -> dict[Node, int]:
        """Each with the first slot that it serves."""


class Unsharded:
    def __init__(self, primary: OnePrimary, nodes: Nodes, use: Use) -> None:
        self._primary = primary
        self._nodes = nodes
        self._use = use

    def send(self, key: bytes, *command: Argument) -> Awaitable[Any]:
        return self._nodes[self._primary.address].send(*command, use=self._use)

    def send_all(self, keys: Sequence[bytes], commands: Sequence[Command]) -> Awaitable[list[Any]]:
        return self._nodes[self._primary.address].send_all(commands, self._use)

    def group(self, keys: Sequence[bytes]) -> None:
        return None

    def primaries(self) -> dict[Node, int]:
        return {self._nodes[self._primary.address]: 0}


class Cluster:
    def __init__(self, slots: SlotMap, nodes: Nodes, use: Use) -> None:
        self._slots = slots
        self._nodes = nodes
        self._use = use

    async def send(self, key: bytes, *command: Argument) -> Any:
        slot, owners = key_slot(key), self._slots.owners
        address, asking = owners[slot], False
        for _ in range(_MAX_REDIRECTS):
            node = self._nodes[address]
            try:
                if asking:
                    node.send("ASKING").add_done_callback(lambda reply: reply.exception())
                return await node.send(*command, use=self._use)
            except AskError as redirect:
                address = (redirect.host or address[0], redirect.port)
                asking = not isinstance(redirect, MovedError)
                if not asking:
                    owners[slot] = address
                    self._slots.doubt()
            except TryAgainError:
                await asyncio.sleep(_TRY_AGAIN_SECONDS)
                address, asking = owners[slot], False
            except Unavailable:
                self._slots.doubt()
                raise
        raise Unavailable("REDIS_UNAVAILABLE", "a Redis slot is moving")

    async def send_all(self, keys: Sequence[bytes], commands: Sequence[Command]) -> list[Any]:
        """One write to each node, and no task for a command unless it is redirected."""
        owners, by_node = self._slots.owners, defaultdict[Address, list[int]](list)
        for index, key in enumerate(keys):
            by_node[owners[key_slot(key)]].append(index)
        sent = [
            self._nodes[address].send_all([commands[index] for index in indexes], self._use)
            for address, indexes in by_node.items()
        ]
        outcomes: list[Any] = [None] * len(commands)
        for indexes, replies in zip(by_node.values(), sent, strict=True):
            for index, reply in zip(indexes, await replies, strict=True):
                outcomes[index] = reply
        if any(isinstance(outcome, Unavailable) for outcome in outcomes):
            self._slots.doubt()
        moved = [at for at, it in enumerate(outcomes) if isinstance(it, AskError | TryAgainError)]
        if moved:
            again = (self.send(keys[at], *commands[at]) for at in moved)
            for at, outcome in zip(
                moved, await asyncio.gather(*again, return_exceptions=True), strict=True
            ):
                outcomes[at] = outcome
        return outcomes

    def group(self, keys: Sequence[bytes]) -> list[list[int]]:
        by_slot = defaultdict(list)
        for index, key in enumerate(keys):
            by_slot[key_slot(key)].append(index)
        return list(by_slot.values())

    def primaries(self) -> dict[Node, int]:
        return {self._nodes[address]: slot for address, slot in self._slots.first_slots().items()}
