"""FeedService's handlers that read accounts."""

from dataclasses import dataclass

from fanfold.v1 import feed_pb2 as pb
from fanfold_hotpath.users import UsersRead
from fanfold_server.accounts import profiles
from fanfold_server.api import batches
from fanfold_server.api.validate import optional_id, required_id
from fanfold_server.feeds.pipeline import Pipeline
from fanfold_server.infra.errors import NotFound, UserNotFound
from fanfold_server.infra.framing import frame
from fanfold_server.infra.postgres.database import Database


@dataclass(frozen=True)
class UserHandlers:
    database: Database
    pipeline: Pipeline

    async def get_user(self, request: pb.GetUserRequest) -> pb.GetUserResponse:
        user_id = required_id("user_id", request.user_id)
        viewer_id = optional_id("viewer_id", request.viewer_id)
        async with self.database.connection() as connection:
            profile = (await profiles.stored(connection, [user_id])).get(user_id)
        if profile is None:
            raise NotFound("USER_NOT_FOUND", "no write has named this user_id")
        user = profiles.user_message(profile)
        if viewer_id:
            if shown := (await self.pipeline.read(UsersRead(viewer_id, [user_id]))).get(user_id):
                user.following = pb.User.FromString(shown).following
            else:
                user = profiles.account_message(profile.account)
        return pb.GetUserResponse(user=user)

    async def batch_get_users(self, request: pb.BatchGetUsersRequest) -> bytes:
        viewer_id = optional_id("viewer_id", request.viewer_id)
        asked = batches.checked("user_ids", request.user_ids)
        shown = await self.pipeline.read(UsersRead(viewer_id, batches.valid(asked)))
        results = {user_id: frame(user) for user_id, user in shown.items()}
        return batches.reply(asked, lambda it: results.get(it) or UserNotFound())
