"""FeedService's handlers that read posts by their IDs, a profile, replies or a thread."""

from dataclasses import dataclass
from typing import Any

from fanfold.v1 import feed_pb2 as pb
from fanfold_hotpath.builder import Read
from fanfold_hotpath.named import PostRead, PostsRead, ProfileRead, RepliesRead
from fanfold_hotpath.threads import ThreadRead
from fanfold_server.api import batches, validate
from fanfold_server.api.validate import optional_id, required_id
from fanfold_server.feeds.pipeline import Pipeline
from fanfold_server.infra.errors import CallError, PostNotFound, ReplyFull
from fanfold_server.infra.settings import Settings


@dataclass(frozen=True)
class PostHandlers:
    pipeline: Pipeline
    settings: Settings

    async def get_post(self, request: pb.GetPostRequest) -> bytes:
        viewer_id = optional_id("viewer_id", request.viewer_id)
        read = PostRead(viewer_id, required_id("post_id", request.post_id))
        return await self._reply(read, request)

    async def batch_get_posts(self, request: pb.BatchGetPostsRequest) -> bytes:
        asked = batches.checked("post_ids", request.post_ids)
        read = PostsRead(optional_id("viewer_id", request.viewer_id), batches.valid(asked))
        read.includes = validate.includes(request.include)
        results, other_fields = await self.pipeline.read(read)
        fitting = iter(results)

        def result_of(_: str) -> bytes | CallError:
            return next(fitting, ReplyFull()) or PostNotFound()

        return b"".join([batches.reply(asked, result_of), other_fields])

    async def list_replies(self, request: pb.ListRepliesRequest) -> bytes:
        return await self._reply(RepliesRead(*self._page_of(request, "post_id")), request)

    async def get_thread(self, request: pb.GetThreadRequest) -> bytes:
        read = ThreadRead(*self._page_of(request, "post_id"))
        read.shows_hidden_replies = request.show_hidden_replies
        return await self._reply(read, request)

    async def get_profile_feed(self, request: pb.GetProfileFeedRequest) -> bytes:
        read = ProfileRead(*self._page_of(request, "author_id"))
        read.filter = validate.feed_filter(request.filter)
        return await self._reply(read, request)

    def _page_of(self, request: Any, field: str) -> tuple[str, str, int, str]:
        return (
            optional_id("viewer_id", request.viewer_id),
            required_id(field, getattr(request, field)),
            validate.page_size(request.page_size, self.settings),
            request.page_token,
        )

    async def _reply(self, read: Read, request: Any) -> bytes:
        read.includes = validate.includes(request.include)
        reply: bytes | None = await self.pipeline.read(read)
        if reply is None:
            raise PostNotFound
        return reply
