"""FeedService's handlers for posts and reactions."""

from dataclasses import dataclass

from fanfold.v1 import feed_pb2 as pb
from fanfold_hotpath.builder import Read
from fanfold_hotpath.named import PostRead, ProfileRead, RepliesRead
from fanfold_server.api import content, validate
from fanfold_server.api.validate import optional_id, required_id, version_of
from fanfold_server.feeds.pipeline import Pipeline
from fanfold_server.infra.errors import InvalidArgument, PostNotFound
from fanfold_server.infra.settings import Settings
from fanfold_server.posts.create import PostWrites, require_a_bucket_for
from fanfold_server.posts.delete import ReplayedPosts
from fanfold_server.posts.messages import post_message
from fanfold_server.posts.model import Content, Post
from fanfold_server.reactions.old_signals import ReplayedSignals
from fanfold_server.reactions.writes import ReactionWrites


@dataclass(frozen=True)
class PostHandlers:
    pipeline: Pipeline
    posts: PostWrites
    reactions: ReactionWrites
    replayed_posts: ReplayedPosts
    replayed_signals: ReplayedSignals
    settings: Settings

    async def create_post(self, request: pb.CreatePostRequest) -> pb.CreatePostResponse:
        draft, request_id = content.draft(request), optional_id("request_id", request.request_id)
        if (version := version_of(request)) is None:
            post: Post | None = await self.posts.create(draft, request_id)
        elif not draft.post_id:
            raise InvalidArgument("post_id", "is required with a source_version")
        elif draft.post_id in (draft.reply_to_post_id, draft.repost_of_post_id):
            raise InvalidArgument("post_id", "must not be that of the post which it names")
        else:
            # Checked here, since a held write is made by a worker, which may have no bucket.
            require_a_bucket_for(draft.content.upload_ids, self.settings)
            post = await self.replayed_posts.create(draft, version)
        held = pb.Post(post_id=draft.post_id, author_id=draft.author_id) if post is None else None
        return pb.CreatePostResponse(post=post_message(post) if post else held)

    async def edit_post(self, request: pb.EditPostRequest) -> pb.EditPostResponse:
        arguments = *_author_and_post(request), (fields := content.changes(request))
        request_id = optional_id("request_id", request.request_id)
        if (version := version_of(request)) is None:
            post: Post | None = await self.posts.edit(*arguments, request_id)
        else:
            require_a_bucket_for(Content(**fields).upload_ids, self.settings)
            post = await self.replayed_posts.edit(*arguments, version)
        return pb.EditPostResponse(post=post_message(post) if post else None)

    async def delete_post(self, request: pb.DeletePostRequest) -> pb.DeletePostResponse:
        named, request_id = _author_and_post(request), optional_id("request_id", request.request_id)
        if (version := version_of(request)) is None:
            await self.posts.delete(*named, request_id)
        else:
            await self.replayed_posts.delete(*named, version)
        return pb.DeletePostResponse()

    async def undo_repost(self, request: pb.UndoRepostRequest) -> pb.UndoRepostResponse:
        named, request_id = _user_and_post(request), optional_id("request_id", request.request_id)
        if (version := version_of(request)) is None:
            await self.posts.undo_repost(*named, request_id)
        else:
            await self.replayed_posts.undo_repost(*named, version)
        return pb.UndoRepostResponse()

    async def react(self, request: pb.ReactRequest) -> pb.ReactResponse:
        await self._set_reaction(request, validate.reaction_kind(request.kind, self.settings))
        return pb.ReactResponse()

    async def unreact(self, request: pb.UnreactRequest) -> pb.UnreactResponse:
        await self._set_reaction(request, None)
        return pb.UnreactResponse()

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
        return await self._reply(read)

    async def _reply(self, read: Read) -> bytes:
        reply: bytes | None = await self.pipeline.read(read)
        if reply is None:
            raise PostNotFound
        return reply

    async def _set_reaction(
        self, request: pb.ReactRequest | pb.UnreactRequest, kind: str | None
    ) -> None:
        named, request_id = _user_and_post(request), optional_id("request_id", request.request_id)
        if (version := version_of(request)) is None:
            await self.reactions.set(*named, kind, request_id)
        else:
            await self.replayed_signals.react(*named, kind, version)


def _author_and_post(request: pb.EditPostRequest | pb.DeletePostRequest) -> tuple[str, str]:
    return required_id("author_id", request.author_id), required_id("post_id", request.post_id)


def _user_and_post(
    request: pb.UndoRepostRequest | pb.ReactRequest | pb.UnreactRequest,
) -> tuple[str, str]:
    return required_id("user_id", request.user_id), required_id("post_id", request.post_id)
