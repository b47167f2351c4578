"""Scripts and many-key commands, the same on one Redis and on a cluster."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

from redis.exceptions import NoScriptError

from fanfold_server.infra.errors import Unavailable
from fanfold_server.infra.redis.node import Argument
from fanfold_server.infra.redis.transport import Command, Transport
from fanfold_server.infra.redis.trust import Use

_KEYS_PER_UNLINK = 1_000

# A script's keys, which share a slot, and its other arguments.
Call = tuple[Sequence[bytes], Sequence[Argument]]


class Script:
    def __init__(self, module_file: str, *names: str) -> None:
        """From the `lua` folder beside a module. Files are joined, since scripts cannot import."""
        folder = Path(module_file).with_name("lua")
        self.source = b"".join(folder.joinpath(f"{name}.lua").read_bytes() for name in names)
        self.sha = hashlib.sha1(self.source, usedforsecurity=False).hexdigest()


class Redis:
    def __init__(self, transport: Transport, trusted: Transport | None = None) -> None:
        # Use this to read values that may be shown. It treats a primary that may have lost writes
        # as down.
        self.trusted: Redis = Redis(trusted) if trusted else self
        self._transport = transport
        self.send = transport.send
        self.send_all = transport.send_all
        self.primaries = transport.primaries

    async def run(self, script: Script, keys: Sequence[bytes], *arguments: Argument) -> Any:
        """The keys must share a slot."""
        try:
            return await self.send(keys[0], "EVALSHA", script.sha, len(keys), *keys, *arguments)
        except NoScriptError:
            return await self.send(keys[0], "EVAL", script.source, len(keys), *keys, *arguments)

    async def run_all(self, script: Script, calls: Sequence[Call]) -> list[Any]:
        """In one write. A call that failed has its exception for a reply."""
        firsts = [keys[0] for keys, _ in calls]
        tails = [(len(keys), *keys, *arguments) for keys, arguments in calls]
        outcomes = await self.send_all(firsts, [("EVALSHA", script.sha, *it) for it in tails])
        if unknown := [at for at, outcome in enumerate(outcomes) if type(outcome) is NoScriptError]:
            again = [("EVAL", script.source, *tails[at]) for at in unknown]
            replies = await self.send_all(_pick(firsts, unknown), again)
            for at, reply in zip(unknown, replies, strict=True):
                outcomes[at] = reply
        return outcomes

    async def run_on_each(
        self,
        script: Script,
        keys: Sequence[bytes],
        *shared: Argument,
        values: Sequence[bytes] = (),
    ) -> None:
        """Runs a script that treats each key on its own, once for each slot among the keys.

        Its arguments are `shared`, and then one of `values` for each key.
        """
        groups = self._transport.group(keys)
        if groups is None:
            if keys:
                await self.run(script, keys, *shared, *values)
            return
        calls = [(_pick(keys, group), (*shared, *_pick(values, group))) for group in groups]
        raise_any(await self.run_all(script, calls))

    def by_slot(self, keys: Sequence[bytes]) -> list[Sequence[bytes]]:
        """The keys, in as few groups as one command or script can take each."""
        groups = self._transport.group(keys)
        return [keys] if groups is None else [_pick(keys, group) for group in groups]

    async def mget(
        self, keys: Sequence[bytes], skip_dead_nodes: bool = False
    ) -> list[bytes | None]:
        """When dead nodes of a cluster are skipped, their keys come back as missing."""
        groups = self._transport.group(keys)
        if groups is None:
            return cast("list[bytes | None]", await self.send(keys[0], "MGET", *keys))
        values: list[bytes | None] = [None] * len(keys)
        outcomes = await self.send_all(*_by_group("MGET", keys, groups))
        for group, found in zip(groups, outcomes, strict=True):
            if not isinstance(found, Exception):
                for index, value in zip(group, found, strict=True):
                    values[index] = value
            elif not (skip_dead_nodes and isinstance(found, Unavailable)):
                raise found
        return values

    async def unlink(self, keys: Sequence[bytes]) -> None:
        for start in range(0, len(keys), _KEYS_PER_UNLINK):
            some = keys[start : start + _KEYS_PER_UNLINK]
            groups = self._transport.group(some) or [list(range(len(some)))]
            raise_any(await self.send_all(*_by_group("UNLINK", some, groups)))

    def takes_writes(self) -> bool:
        """As far as this process knows, without asking."""
        return all(
            not node.is_down and node.standing.allows(Use.WRITING, node.standing.server)
            for node in self.primaries()
        )

    async def memory_share(self) -> float | None:
        """The fullest node's share of its `maxmemory`; None if no node that answers has one."""
        shares = []
        for node in self._transport.primaries():
            with suppress(Unavailable):
                memory = await node.fields("INFO", "memory")
                if (limit := int(memory.get("maxmemory", 0))) and "used_memory" in memory:
                    shares.append(int(memory["used_memory"]) / limit)
        return max(shares, default=None)


def _by_group(
    command: str, keys: Sequence[bytes], groups: Sequence[Sequence[int]]
) -> tuple[list[bytes], list[Command]]:
    return [keys[group[0]] for group in groups], [(command, *_pick(keys, it)) for it in groups]


def raise_any(outcomes: Sequence[object]) -> None:
    for outcome in outcomes:
        if isinstance(outcome, Exception):
            raise outcome


def _pick(values: Sequence[bytes], indexes: Sequence[int]) -> list[bytes]:
    return [values[index] for index in indexes] if values else []
