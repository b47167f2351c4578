"""What BatchGetPosts and BatchGetUsers share: each ID has a result of its own."""

from collections.abc import Callable, Sequence

from fanfold.v1.feed_pb2 import PostResult
from fanfold_server.api import validate
from fanfold_server.api.statuses import as_message
from fanfold_server.infra.errors import CallError, InvalidArgument
from fanfold_server.infra.framing import frame

_MAX_IDS = 100

# An ID, or why it is none.
Asked = str | InvalidArgument


def checked(field: str, given: Sequence[str]) -> list[Asked]:
    validate.at_most(field, len(given), _MAX_IDS)
    asked = list[Asked]()
    for at, name in enumerate(given):
        try:
            asked.append(validate.required_id(f"{field}[{at}]", name))
        except InvalidArgument as error:
            asked.append(error)
    return asked


def valid(asked: Sequence[Asked]) -> list[str]:
    return [name for name in asked if isinstance(name, str)]


def reply(asked: Sequence[Asked], result_of: Callable[[str], bytes | CallError]) -> bytes:
    """The reply's `results`. Both kinds of result have `error` under the same number."""
    parts = []
    for name in asked:
        result = result_of(name) if isinstance(name, str) else name
        if isinstance(result, CallError):
            result = PostResult(error=as_message(result)).SerializeToString()
        parts.append(frame(result))
    return b"".join(parts)
