"""FeedService's handler that lists who has reacted to a post."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from fanfold.v1 import feed_pb2 as pb
from fanfold_hotpath.named import SubjectRead
from fanfold_hotpath.tokens import Signer
from fanfold_hotpath.users import UsersRead
from fanfold_server.api import validate
from fanfold_server.api.pages import fill_page
from fanfold_server.api.validate import optional_id, required_id
from fanfold_server.feeds.pipeline import Pipeline
from fanfold_server.infra.errors import PostNotFound
from fanfold_server.infra.postgres.database import PLANNED_ONCE, Database
from fanfold_server.infra.sealed_tokens import seal, unseal
from fanfold_server.infra.settings import Settings
from fanfold_server.reactions import listing
from fanfold_server.reactions.listing import Cursor


class _Shown(NamedTuple):
    reaction: pb.Reaction
    # A serialised User.
    user: bytes


@dataclass(frozen=True)
class ReactionHandlers:
    database: Database
    pipeline: Pipeline
    signer: Signer
    settings: Settings

    async def list_reactions(self, request: pb.ListReactionsRequest) -> pb.ListReactionsResponse:
        viewer_id = optional_id("viewer_id", request.viewer_id)
        post_id = required_id("post_id", request.post_id)
        size = validate.page_size(request.page_size, self.settings)
        kind = request.kind and validate.reaction_kind(request.kind, self.settings)
        adds_users = bool(validate.includes(request.include) & 1 << pb.INCLUDE_USERS)
        context, after = ("reactions", post_id, kind), listing.START
        if request.page_token:
            after = Cursor(*unseal(self.signer, "page_token", request.page_token, *context))
        if (post := await self.pipeline.read(SubjectRead(viewer_id, post_id))) is None:
            raise PostNotFound

        page, end = await fill_page(
            partial(self._read, viewer_id, post, kind),
            after,
            size,
            lambda it: it.reaction.ByteSize() + adds_users * len(it.user),
        )
        reply = pb.ListReactionsResponse(reactions=[it.reaction for it in page])
        if end:
            # Sealed, since the last row that was read can be a hidden account's.
            reply.next_page_token = seal(self.signer, end, *context)
        if adds_users:
            for reaction, user in page:
                reply.users[reaction.user_id].ParseFromString(user)
        return reply

    async def _read(
        self, viewer_id: str, post: int, kind: str, after: Cursor, limit: int
    ) -> list[tuple[Cursor, _Shown | None]]:
        async with self.database.transaction(PLANNED_ONCE) as connection:
            rows = await listing.page(connection, post, kind, after, limit)
        if not rows:
            return []
        users = await self.pipeline.read(UsersRead(viewer_id, [row.user_id for row in rows]))
        return [
            (row.cursor, _shown(row, users[row.user_id]) if row.user_id in users else None)
            for row in rows
        ]


def _shown(row: listing.Listed, user: bytes) -> _Shown:
    reaction = pb.Reaction(user_id=row.user_id, kind=row.kind)
    reaction.create_time.FromMicroseconds(row.cursor.microseconds)
    return _Shown(reaction, user)
