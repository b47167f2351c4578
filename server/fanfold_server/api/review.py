"""AdminService's handlers with which moderators read accounts and posts, hidden or not."""

import json
from dataclasses import dataclass
from functools import partial

from fanfold.v1 import admin_pb2 as pb
from fanfold.v1 import feed_pb2
from fanfold_hotpath.tokens import Signer
from fanfold_server.api import validate
from fanfold_server.api.pages import fill_page
from fanfold_server.api.validate import required_id
from fanfold_server.infra.errors import InvalidArgument, NotFound, PostNotFound
from fanfold_server.infra.positions import TOP
from fanfold_server.infra.postgres.database import PLANNED_ONCE, Database
from fanfold_server.infra.settings import Settings
from fanfold_server.moderation import review
from fanfold_server.moderation.model import Kind, State

_LISTED_STATES = {
    feed_pb2.MODERATION_STATE_UNSPECIFIED: (State.AUTHOR_ONLY, State.HIDDEN),
    feed_pb2.MODERATION_STATE_AUTHOR_ONLY: (State.AUTHOR_ONLY,),
    feed_pb2.MODERATION_STATE_HIDDEN: (State.HIDDEN,),
}


@dataclass(frozen=True)
class ReviewHandlers:
    database: Database
    signer: Signer
    settings: Settings

    async def get_moderation(self, request: pb.GetModerationRequest) -> pb.GetModerationResponse:
        if bool(request.user_id) == bool(request.post_id):
            raise InvalidArgument("user_id", "or post_id is required, but not both")
        if request.post_id:
            key = Kind.POST, required_id("post_id", request.post_id)
        else:
            key = Kind.USER, required_id("user_id", request.user_id)
        async with self.database.transaction(PLANNED_ONCE) as connection:
            item = await review.one(connection, *key)
        if item:
            return pb.GetModerationResponse(item=item)
        if request.post_id:
            raise PostNotFound
        raise NotFound("USER_NOT_FOUND", "user_id names an unknown or deleted account")

    async def list_moderations(
        self, request: pb.ListModerationsRequest
    ) -> pb.ListModerationsResponse:
        if request.state == feed_pb2.MODERATION_STATE_VISIBLE:
            raise InvalidArgument("state", "must not be MODERATION_STATE_VISIBLE")
        states = validate.known("state", request.state, _LISTED_STATES)
        size = validate.page_size(request.page_size, self.settings)
        context, after = ("moderations", str(request.state)), review.START
        if token := request.page_token:
            after = review.Cursor(*json.loads(self.signer.verify("page_token", token, *context)))
        async with self.database.transaction(PLANNED_ONCE) as connection:
            read = partial(review.moderated, connection, states)
            items, end = await fill_page(read, after, size, pb.ReviewItem.ByteSize)
        token = self.signer.sign(json.dumps(end).encode(), *context) if end else ""
        return pb.ListModerationsResponse(items=items, next_page_token=token)

    async def review_posts(self, request: pb.ReviewPostsRequest) -> pb.ReviewPostsResponse:
        author_id = required_id("author_id", request.author_id)
        size = validate.page_size(request.page_size, self.settings)
        context, below = ("review", author_id), TOP
        if token := request.page_token:
            below = int.from_bytes(self.signer.verify("page_token", token, *context))
        async with self.database.transaction(PLANNED_ONCE) as connection:
            read = partial(review.posts_of, connection, author_id)
            items, end = await fill_page(read, below, size, pb.ReviewItem.ByteSize)
        token = self.signer.sign(end.to_bytes(8), *context) if end else ""
        return pb.ReviewPostsResponse(items=items, next_page_token=token)
