"""Turns one declaration into a method of each client.

A type checker learns each client's signature from `__get__`. At run time, `with_methods` puts plain
functions in the declarations' place, since help() and mocks understand only those.
"""

import inspect
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator, Iterable
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, Protocol, TypeVar, overload

from fanfold._calls import Call, Reply
from fanfold._paging import AsyncPager, Item, Page, Pager
from fanfold._streaming import async_replies, blocking_replies
from fanfold._watching import AsyncWatch, News, Watch

Arguments = ParamSpec("Arguments")
Class = TypeVar("Class", bound=type)
Function = Callable[..., Any]


class Blocking(Protocol):
    """Matches `Client`, which imports this module and so cannot be named here."""

    def _send(self, call: Call[Reply]) -> Reply: ...


class Async(Protocol):
    """Matches `AsyncClient`."""

    async def _send(self, call: Call[Reply]) -> Reply: ...


class _Declaration(ABC, Generic[Arguments, Reply]):
    def __init__(self, build: Callable[Arguments, Call[Reply]]) -> None:
        self.build: Callable[..., Call[Reply]] = build

    @abstractmethod
    def method(self, is_async: bool) -> Function: ...


class Rpc(_Declaration[Arguments, Reply]):
    def method(self, is_async: bool) -> Function:
        def blocking(client: Blocking, /, *args: Any, **kwargs: Any) -> Reply:
            return client._send(self.build(*args, **kwargs))

        async def awaited(client: Async, /, *args: Any, **kwargs: Any) -> Reply:
            return await client._send(self.build(*args, **kwargs))

        return awaited if is_async else blocking

    if TYPE_CHECKING:

        @overload
        def __get__(self, client: Blocking, owner: type) -> Callable[Arguments, Reply]: ...
        @overload
        def __get__(
            self, client: Async, owner: type
        ) -> Callable[Arguments, Coroutine[Any, Any, Reply]]: ...
        @overload
        def __get__(self, client: None, owner: type) -> Function: ...
        def __get__(self, client: object, owner: type) -> Function: ...


class Paged(_Declaration[Arguments, Page], Generic[Arguments, Page, Item]):
    def __init__(
        self, build: Callable[Arguments, Call[Page]], items_of: Callable[[Page], Iterable[Item]]
    ) -> None:
        super().__init__(build)
        self._items_of = items_of

    def method(self, is_async: bool) -> Function:
        pager: Function = AsyncPager if is_async else Pager
        return lambda client, /, *args, **kwargs: pager(
            client._send, self.build(*args, **kwargs), self._items_of
        )

    if TYPE_CHECKING:

        @overload
        def __get__(
            self, client: Blocking, owner: type
        ) -> Callable[Arguments, Pager[Page, Item]]: ...
        @overload
        def __get__(
            self, client: Async, owner: type
        ) -> Callable[Arguments, AsyncPager[Page, Item]]: ...
        @overload
        def __get__(self, client: None, owner: type) -> Function: ...
        def __get__(self, client: object, owner: type) -> Function: ...


class Streamed(_Declaration[Arguments, Reply]):
    def method(self, is_async: bool) -> Function:
        replies: Function = async_replies if is_async else blocking_replies
        return lambda client, /, *args, **kwargs: replies(client, self.build(*args, **kwargs))

    if TYPE_CHECKING:

        @overload
        def __get__(
            self, client: Blocking, owner: type
        ) -> Callable[Arguments, Generator[Reply, None, None]]: ...
        @overload
        def __get__(
            self, client: Async, owner: type
        ) -> Callable[Arguments, AsyncGenerator[Reply, None]]: ...
        @overload
        def __get__(self, client: None, owner: type) -> Function: ...
        def __get__(self, client: object, owner: type) -> Function: ...


class Watched(_Declaration[Arguments, Reply], Generic[Arguments, Reply, News]):
    def __init__(
        self, build: Callable[Arguments, Call[Reply]], news_of: Callable[[Reply], News]
    ) -> None:
        super().__init__(build)
        self._news_of = news_of

    def method(self, is_async: bool) -> Function:
        watch: Function = AsyncWatch if is_async else Watch
        return lambda client, /, *args, **kwargs: watch(
            client, self.build(*args, **kwargs), self._news_of
        )

    if TYPE_CHECKING:

        @overload
        def __get__(self, client: Blocking, owner: type) -> Callable[Arguments, Watch[News]]: ...
        @overload
        def __get__(self, client: Async, owner: type) -> Callable[Arguments, AsyncWatch[News]]: ...
        @overload
        def __get__(self, client: None, owner: type) -> Function: ...
        def __get__(self, client: object, owner: type) -> Function: ...


def with_methods(*, is_async: bool) -> Callable[[Class], Class]:
    def decorate(client: Class) -> Class:
        for name, declared in inspect.getmembers(client, lambda it: isinstance(it, _Declaration)):
            method = declared.method(is_async)
            method.__name__, method.__qualname__ = name, f"{client.__name__}.{name}"
            method.__doc__ = declared.build.__doc__
            receiver = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
            parameters = inspect.signature(declared.build).parameters.values()
            method.__signature__ = inspect.Signature([receiver, *parameters])
            setattr(client, name, method)
        return client

    return decorate
