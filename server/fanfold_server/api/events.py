"""AdminService's handlers that read the event log."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from typing import NamedTuple

from fanfold.v1 import admin_pb2 as pb
from fanfold_hotpath.tokens import ForgedToken, Signer
from fanfold_server.api import validate
from fanfold_server.events import log
from fanfold_server.infra.errors import Exhausted, InvalidArgument
from fanfold_server.infra.postgres.database import Database
from fanfold_server.infra.settings import Settings

_DEFAULT_PAGE_SIZE, _MAX_PAGE_SIZE = 100, 1_000
# Each one polls Postgres.
_MAX_STREAMS = 100
_TYPES = set(pb.EventType.values()) - {pb.EVENT_TYPE_UNSPECIFIED}


class _Asked(NamedTuple):
    after: int | None
    size: int
    types: Sequence[int]


class EventHandlers:
    def __init__(self, database: Database, signer: Signer, settings: Settings) -> None:
        self._database = database
        self._signer = signer
        self._poll_seconds = settings.poll_seconds
        self._streams = 0

    async def list_events(self, request: pb.ListEventsRequest) -> pb.ListEventsResponse:
        page = await log.read(self._database, *await self._asked(request))
        return pb.ListEventsResponse(
            events=page.events, cursor=self._cursor(page), caught_up=page.caught_up
        )

    async def watch_events(
        self, request: pb.WatchEventsRequest
    ) -> AsyncGenerator[pb.WatchEventsResponse, None]:
        if self._streams >= _MAX_STREAMS:
            message = "this server is full of streams of events"
            raise Exhausted("TOO_MANY_WATCHERS", message, retry_seconds=5)
        self._streams += 1
        try:
            (after, size, types), told = await self._asked(request), None
            while True:
                page = await log.read(self._database, after, size, types)
                if (after := page.after) != told:
                    told = after
                    yield pb.WatchEventsResponse(
                        events=page.events, cursor=self._cursor(page), caught_up=page.caught_up
                    )
                if page.caught_up:
                    await asyncio.sleep(self._poll_seconds)
        finally:
            self._streams -= 1

    async def _asked(self, request: pb.ListEventsRequest | pb.WatchEventsRequest) -> _Asked:
        if request.page_size < 0:
            raise InvalidArgument("page_size", "must not be negative")
        size = min(request.page_size or _DEFAULT_PAGE_SIZE, _MAX_PAGE_SIZE)
        types, after = validate.all_known("types", request.types, _TYPES), None
        if request.cursor:
            try:
                after = int.from_bytes(self._signer.verify("cursor", request.cursor, "events"))
            except ForgedToken:
                raise InvalidArgument("cursor", "was not issued by this installation") from None
        elif request.from_now:
            after = await log.newest(self._database)
        return _Asked(after, size, types)

    def _cursor(self, page: log.Page) -> str:
        return self._signer.sign(page.after.to_bytes(8), "events")
