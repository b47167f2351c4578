"""Checks each kind of write request, and turns it into a change for the write path."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypedDict

from fanfold.v1 import feed_pb2 as pb
from fanfold_server.accounts.writes import DeleteAccount, UpdateAccount
from fanfold_server.api import content, validate
from fanfold_server.api.validate import optional_id, required_id
from fanfold_server.events.changes import Change
from fanfold_server.feeds.ranking.writes import SetFeatures
from fanfold_server.graph import writes as graph
from fanfold_server.graph.model import Hide
from fanfold_server.infra.errors import InvalidArgument
from fanfold_server.infra.settings import Settings
from fanfold_server.posts.attachments import require_a_bucket_for
from fanfold_server.posts.create import CreatePost
from fanfold_server.posts.delete import DeletePost, UndoRepost
from fanfold_server.posts.edit import EditPost
from fanfold_server.posts.model import Content
from fanfold_server.reactions.writes import SetReaction


class _Identity(TypedDict):
    request_id: str
    version: int | None


def converters(settings: Settings) -> dict[str, Callable[[Any], Change]]:
    """By the request's field in `Write`, which is also the name of its RPC."""
    return {
        "create_post": partial(_create_post, settings),
        "edit_post": partial(_edit_post, settings),
        "delete_post": lambda it: DeletePost(*_post_of(it, "author_id"), **_identity(it)),
        "undo_repost": lambda it: UndoRepost(*_post_of(it), **_identity(it)),
        "react": partial(_react, settings),
        "unreact": lambda it: SetReaction(*_post_of(it), None, **_identity(it)),
        "set_features": _set_features,
        "follow": lambda it: graph.StartFollow(*_pair(it), it.approved, **_identity(it)),
        "unfollow": lambda it: graph.Unfollow(*_pair(it), **_identity(it)),
        "update_follow": _update_follow,
        "remove_follower": lambda it: graph.RemoveFollower(*_pair(it), **_identity(it)),
        "approve_follow_request": lambda it: graph.ApproveRequest(*_pair(it), **_identity(it)),
        "reject_follow_request": lambda it: graph.RejectRequest(*_pair(it), **_identity(it)),
        "block": partial(_set_hidden, Hide.BLOCK, True),
        "unblock": partial(_set_hidden, Hide.BLOCK, False),
        "mute": partial(_set_hidden, Hide.MUTE, True),
        "unmute": partial(_set_hidden, Hide.MUTE, False),
        "update_user": _update_user,
        "delete_user": _delete_user,
    }


def _create_post(settings: Settings, request: pb.CreatePostRequest) -> Change:
    draft, identity = content.draft(request), _identity(request)
    if identity["version"] is not None:
        if not draft.post_id:
            raise InvalidArgument("post_id", "is required with a source_version")
        if draft.post_id in draft.named_ids:
            raise InvalidArgument("post_id", "must not be that of the post which it names")
    require_a_bucket_for(draft.content.upload_ids, settings)
    return CreatePost(draft.author_id, draft, **identity)


def _edit_post(settings: Settings, request: pb.EditPostRequest) -> Change:
    edit = EditPost(*_post_of(request, "author_id"), content.changes(request), **_identity(request))
    if edit.version is not None:
        # Checked here, since a deferred write is made by a worker, which may have no bucket.
        require_a_bucket_for(Content(**edit.fields).upload_ids, settings)
    return edit


def _react(settings: Settings, request: pb.ReactRequest) -> Change:
    kind = validate.reaction_kind(request.kind, settings)
    return SetReaction(*_post_of(request), kind, **_identity(request))


def _set_features(request: pb.SetFeaturesRequest) -> Change:
    identity, features = _identity(request), validate.features(request.features)
    if request.HasField("post_id"):
        return SetFeatures("", required_id("post_id", request.post_id), features, **identity)
    return SetFeatures(required_id("user_id", request.user_id), "", features, **identity)


def _update_follow(request: pb.UpdateFollowRequest) -> Change:
    pair, has = _pair(request), request.HasField
    affinity = validate.affinity("affinity", request.affinity) if has("affinity") else None
    close_friend = request.close_friend if has("close_friend") else None
    return graph.UpdateFollow(*pair, affinity, close_friend, **_identity(request))


def _set_hidden(kind: Hide, is_hidden: bool, request: Any) -> Change:
    return graph.SetHidden(*_pair(request), kind, is_hidden, **_identity(request))


def _update_user(request: pb.UpdateUserRequest) -> Change:
    private = request.private if request.HasField("private") else None
    return UpdateAccount(required_id("user_id", request.user_id), private, **_identity(request))


def _delete_user(request: pb.DeleteUserRequest) -> Change:
    # The version is only checked: a deletion is final at any version.
    request_id = _identity(request)["request_id"]
    return DeleteAccount(required_id("user_id", request.user_id), request_id=request_id)


def _identity(request: Any) -> _Identity:
    request_id = optional_id("request_id", request.request_id)
    return {"request_id": request_id, "version": validate.version_of(request)}


def _post_of(request: Any, user_field: str = "user_id") -> tuple[str, str]:
    user_id = required_id(user_field, getattr(request, user_field))
    return user_id, required_id("post_id", request.post_id)


def _pair(request: Any) -> tuple[str, str]:
    return validate.user_and_target(request.user_id, request.target_id)
