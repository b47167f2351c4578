"""The reads that go straight to Postgres: accounts, relationships, and lists."""

import struct
from datetime import UTC, datetime, timedelta

from fanfold_hotpath.tokens import Signer
from fanfold_server.events import users
from fanfold_server.events.users import Account
from fanfold_server.graph import edges, follows
from fanfold_server.graph.model import Edge
from fanfold_server.infra.errors import NotFound, PermissionDenied
from fanfold_server.infra.postgres.database import Database
from fanfold_server.infra.settings import Settings
from fanfold_server.jobs import store as jobs
from fanfold_server.timelines import followers
from fanfold_server.timelines.segments import FLOOR

_CURSOR = struct.Struct(">qI")
_EPOCH = datetime.fromtimestamp(0, UTC)
_MICROSECOND = timedelta(microseconds=1)


class Lookups:
    def __init__(self, database: Database, signer: Signer, settings: Settings) -> None:
        self._database = database
        self._signer = signer
        self._half_life_days = settings.affinity_half_life_days

    async def account(self, user_id: str) -> Account:
        async with self._database.connection() as connection:
            account = await users.get(connection, user_id)
        if account is None:
            raise NotFound("USER_NOT_FOUND", "no write has named this user_id")
        return account

    async def relationship(self, user_id: str, target_id: str) -> follows.Relationship:
        async with self._database.connection() as connection:
            return await follows.relationship(connection, user_id, target_id, self._half_life_days)

    async def list_edges(
        self, which: edges.Listing, user_id: str, size: int, page_token: str, viewer_id: str
    ) -> tuple[list[Edge], str]:
        """An empty `viewer_id` means that the app itself is asking, so nothing is hidden."""
        after = followers.START
        if page_token:
            payload = self._signer.verify("page_token", page_token, which, user_id)
            microseconds, tiebreak = _CURSOR.unpack(payload)
            after = followers.Cursor(_EPOCH + microseconds * _MICROSECOND, tiebreak)
        async with self._database.connection() as connection:
            viewer = await edges.admitted_viewer(connection, user_id, viewer_id) if viewer_id else 0
            if viewer is None:
                raise PermissionDenied("LIST_IS_HIDDEN", "this list is hidden from the viewer")
            found = await edges.page(connection, which, user_id, after, size + 1, viewer)
        if len(found) <= size:
            return found, ""
        last = found[size - 1]
        payload = _CURSOR.pack((last.create_time - _EPOCH) // _MICROSECOND, last.tiebreak)
        return found[:size], self._signer.sign(payload, which, user_id)

    async def list_dead_letters(
        self, size: int, page_token: str
    ) -> tuple[list[jobs.DeadLetter], str]:
        after = 0
        if page_token:
            (after,) = FLOOR.unpack(self._signer.verify("page_token", page_token, "jobs"))
        async with self._database.connection() as connection:
            found = await jobs.list_dead_letters(connection, after, size + 1)
        if len(found) <= size:
            return found, ""
        return found[:size], self._signer.sign(FLOOR.pack(found[size - 1].position), "jobs")
