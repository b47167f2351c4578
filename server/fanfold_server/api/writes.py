"""The handlers of every write that BatchWrite can hold, and of BatchWrite itself."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from google.protobuf.message import Message

from fanfold.v1 import feed_pb2 as pb
from fanfold.v1.admin_pb2 import ModerateResponse
from fanfold_hotpath.tokens import Signer
from fanfold_server.accounts.profiles import user_message
from fanfold_server.api import validate
from fanfold_server.api.changes import converters
from fanfold_server.api.people import FOLLOW_STATES
from fanfold_server.api.statuses import as_message, for_caller
from fanfold_server.events.changes import Change, Write
from fanfold_server.events.writer import Writer
from fanfold_server.graph.writes import StartFollow
from fanfold_server.infra.errors import InvalidArgument, must_be_sent_again
from fanfold_server.infra.settings import Settings
from fanfold_server.moderation.messages import moderation_message
from fanfold_server.named_feeds.messages import feed_message
from fanfold_server.posts.create import CreatePost
from fanfold_server.posts.messages import counts_message, post_message
from fanfold_server.posts.model import Post
from fanfold_server.reactions.writes import SetReaction

_MAX_WRITES = 500


def _created(request: pb.CreatePostRequest, post: Post | None) -> Message:
    if post:
        return pb.CreatePostResponse(post=post_message(post))
    return pb.CreatePostResponse(post=pb.Post(post_id=request.post_id, author_id=request.author_id))


def _counts(counts: Mapping[str, int] | None) -> pb.PostCounts | None:
    return None if counts is None else counts_message(counts)


# Each takes the request and the change's result. The other writes' replies are empty.
_REPLIES: dict[str, Callable[[Any, Any], Message]] = {
    "create_post": _created,
    "edit_post": lambda _, post: pb.EditPostResponse(post=post and post_message(post)),
    "follow": lambda _, standing: pb.FollowResponse(state=FOLLOW_STATES[standing]),
    "update_user": lambda _, profile: pb.UpdateUserResponse(user=user_message(profile)),
    "react": lambda _, counts: pb.ReactResponse(counts=_counts(counts)),
    "unreact": lambda _, counts: pb.UnreactResponse(counts=_counts(counts)),
    "moderate": lambda _, in_force: ModerateResponse(moderation=moderation_message(*in_force)),
    "create_feed": lambda _, feed: pb.CreateFeedResponse(feed=feed_message(feed)),
    "update_feed": lambda _, feed: pb.UpdateFeedResponse(feed=feed_message(feed)),
}


class WriteHandlers:
    def __init__(self, writer: Writer, signer: Signer, settings: Settings) -> None:
        self._writer = writer
        self._converters = converters(signer, settings)
        for name in self._converters:
            setattr(self, name, partial(self._write, name))

    async def batch_write(self, request: pb.BatchWriteRequest) -> pb.BatchWriteResponse:
        validate.at_most("requests", len(request.requests), _MAX_WRITES)
        checked = list(map(self._checked, request.requests))
        writes = iter(
            await self._writer.write_all([it for it in checked if isinstance(it, Change)])
        )
        reply, stopped_by = pb.BatchWriteResponse(), None
        for it in checked:
            write = next(writes, None) if isinstance(it, Change) else None
            if write and not write.error:
                reply.results.add(**_result_fields(write))
                continue
            error = write.error if write else stopped_by or it
            assert isinstance(error, Exception)
            reply.results.add(error=as_message(for_caller(error, "BatchWrite")))
            stopped_by = stopped_by or (error if must_be_sent_again(error) else None)
        return reply

    def change_of(self, write: pb.Write) -> Change:
        if not (name := write.WhichOneof("request")):
            raise InvalidArgument("request", "is required, and must be one that this server knows")
        return self._converters[name](getattr(write, name))

    async def _write(self, name: str, request: Any) -> Message | bytes:
        change = self._converters[name](request)
        if isinstance(change, SetReaction):
            change.wants_counts = True
        result = await self._writer.write(change)
        return _REPLIES[name](request, result) if name in _REPLIES else b""

    def _checked(self, write: pb.Write) -> Change | Exception:
        try:
            return self.change_of(write)
        except Exception as error:
            return error


def _result_fields(write: Write[Change]) -> dict[str, Any]:
    match write.change:
        case CreatePost(draft=draft):
            is_deleted = write.result is not None and write.result.deleted
            return {"post_id": (write.result or draft).post_id, "deleted": is_deleted}
        case StartFollow():
            return {"state": FOLLOW_STATES[write.result]}
    return {}
