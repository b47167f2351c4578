"""Makes records, and imports them as `fanfold import` does."""

import time
import uuid
from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import partial
from random import Random
from typing import Any

from google.protobuf.timestamp_pb2 import Timestamp

from fanfold.v1.admin_pb2 import ImportedFollow, ImportedPost, ImportRecordsRequest, Records
from fanfold_loadtest.bench.contenders import make_calls
from fanfold_loadtest.bench.data.network import TEXTS
from fanfold_loadtest.bench.writes.checks import Pair, WorkNotDone
from fanfold_loadtest.bench.writes.version import Version
from fanfold_server.cli.importing.kinds import KINDS

BATCH_ROWS = {kind.name: kind.batch_rows for kind in KINDS}
# Long enough ago that no imported post counts as news.
_START = int(time.time()) - 30 * 86_400


def new_id(rng: Random) -> str:
    """A UUID, so that IDs come in no order, which is the dearest case for an index."""
    return str(uuid.UUID(int=rng.getrandbits(128), version=4))


def new_text(rng: Random) -> str:
    return TEXTS[rng.getrandbits(32) % len(TEXTS)]


def _time(second: int) -> Timestamp:
    return Timestamp(seconds=_START + second)


def old_follows(pairs: Iterable[Pair]) -> list[ImportedFollow]:
    return [
        ImportedFollow(user_id=user, target_id=target, create_time=_time(second))
        for second, (user, target) in enumerate(pairs)
    ]


def old_posts(authors: Iterable[str], rng: Random) -> list[ImportedPost]:
    """One by each author, the oldest first."""
    return [
        ImportedPost(
            post_id=new_id(rng),
            author_id=author,
            text=new_text(rng),
            create_time=_time(second),
        )
        for second, author in enumerate(authors)
    ]


def import_calls(
    version: Version, kind: str, records: Sequence[Any]
) -> list[Callable[[], Awaitable[None]]]:
    """The calls of one whole import, to be made one at a time."""

    async def send(request: ImportRecordsRequest) -> None:
        reply = await version.call("ImportRecords", request)
        if reply.loaded != (sent := len(getattr(request.records, kind))):
            raise WorkNotDone(version, f"{reply.loaded:,} of {sent:,} {kind} were imported")

    request, size = partial(ImportRecordsRequest, import_id=str(uuid.uuid4())), BATCH_ROWS[kind]
    batches = [records[start : start + size] for start in range(0, len(records), size)]
    requests = [*(request(records=Records(**{kind: it})) for it in batches), request(last=True)]
    return [partial(send, it) for it in requests]


async def load(
    version: Version, follows: Sequence[ImportedFollow], posts: Sequence[ImportedPost] = ()
) -> None:
    """Waits for the import's jobs, which would drop a timeline that was built before them."""
    await make_calls(import_calls(version, "follows", follows), in_flight=1)
    await make_calls(import_calls(version, "posts", posts), in_flight=1)
    await version.finish_jobs()
