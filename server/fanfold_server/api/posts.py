"""FeedService's handlers that read a post, a profile or a post's replies."""

from dataclasses import dataclass

from fanfold.v1 import feed_pb2 as pb
from fanfold_hotpath.builder import Read
from fanfold_hotpath.named import PostRead, ProfileRead, RepliesRead
from fanfold_server.api import validate
from fanfold_server.api.validate import optional_id, required_id
from fanfold_server.feeds.pipeline import Pipeline
from fanfold_server.infra.errors import PostNotFound
from fanfold_server.infra.settings import Settings


@dataclass(frozen=True)
class PostHandlers:
    pipeline: Pipeline
    settings: Settings

    async def get_post(self, request: pb.GetPostRequest) -> bytes:
        viewer_id = optional_id("viewer_id", request.viewer_id)
        return await self._reply(PostRead(viewer_id, required_id("post_id", request.post_id)))

    async def list_replies(self, request: pb.ListRepliesRequest) -> bytes:
        read = RepliesRead(
            optional_id("viewer_id", request.viewer_id),
            required_id("post_id", request.post_id),
            validate.page_size(request.page_size, self.settings),
            request.page_token,
        )
        return await self._reply(read)

    async def get_profile_feed(self, request: pb.GetProfileFeedRequest) -> bytes:
        read = ProfileRead(
            optional_id("viewer_id", request.viewer_id),
            required_id("author_id", request.author_id),
            validate.page_size(request.page_size, self.settings),
            request.page_token,
        )
        read.filter = validate.feed_filter(request.filter)
        return await self._reply(read)

    async def _reply(self, read: Read) -> bytes:
        reply: bytes | None = await self.pipeline.read(read)
        if reply is None:
            raise PostNotFound
        return reply
