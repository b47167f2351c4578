"""What the API needs to know of a call, whichever protocol brought it."""

from collections.abc import Awaitable, Callable, Iterable
from typing import Any, Protocol

from google.protobuf.message import Message


class Call(Protocol):
    """The names are those of gRPC's context, so that it needs no wrapper."""

    def invocation_metadata(self) -> Iterable[Any] | None: ...

    def time_remaining(self) -> float | None: ...

    async def write(self, message: bytes, /) -> None: ...


# Makes a request of this class from a body, or raises InvalidArgument.
Parse = Callable[[type[Message], bytes], Message]
# Its last argument is how many seconds the call was queued. It returns the serialised reply, or
# raises CallError. A stream writes its replies to the call.
Serve = Callable[[bytes, Call, Parse, float], Awaitable[bytes]]
