"""Joins the look-ups of one event-loop tick into one."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Hashable, Mapping
from typing import Generic, TypeVar

from fanfold_server.infra.errors import Unavailable
from fanfold_server.infra.tasks import Background

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")
_Caller = tuple[Collection[Key], asyncio.Future[Mapping[Key, Value]]]


class Batcher(Generic[Key, Value]):
    """Nobody joins a fetch that has begun, so nobody gets an answer older than their question."""

    def __init__(
        self, fetch: Callable[[list[Key]], Awaitable[Mapping[Key, Value]]], background: Background
    ) -> None:
        self._fetch = fetch
        self._background = background
        self._callers: list[_Caller[Key, Value]] = []

    def get(self, keys: Collection[Key]) -> Awaitable[Mapping[Key, Value]]:
        """The answer may hold the other callers' keys too."""
        if not self._callers:
            self._background.spawn(self._run())
        self._callers.append((keys, answer := asyncio.get_running_loop().create_future()))
        return answer

    async def _run(self) -> None:
        callers, self._callers = self._callers, []
        await self._answer(callers)

    async def _answer(self, callers: list[_Caller[Key, Value]]) -> None:
        try:
            found = await self._fetch(list({key for keys, _ in callers for key in keys}))
        except Exception as error:
            if len(callers) > 1 and not isinstance(error, Unavailable):
                # One bad key must not fail the others' jobs, again and again.
                await asyncio.gather(*(self._answer([caller]) for caller in callers))
            for _, answer in callers:
                if not answer.done():
                    answer.set_exception(error)
        else:
            for _, answer in callers:
                if not answer.done():
                    answer.set_result(found)
