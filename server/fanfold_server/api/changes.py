"""Checks each kind of write request, and turns it into a change for the write path."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypedDict

from fanfold.v1 import feed_pb2 as pb
from fanfold_hotpath.tokens import Signer
from fanfold_server.accounts.writes import DeleteAccount, UpdateAccount
from fanfold_server.api import content, feed_fields, moderation_fields, validate
from fanfold_server.api.validate import optional_id, required_id
from fanfold_server.events.changes import Change
from fanfold_server.events.feeds import PostPolicy
from fanfold_server.feeds.ranking.writes import SetFeatures
from fanfold_server.graph import writes as graph
from fanfold_server.graph.keywords import SetKeyword
from fanfold_server.graph.model import Hide
from fanfold_server.infra.errors import InvalidArgument
from fanfold_server.infra.feed_ids import account_of
from fanfold_server.infra.settings import Settings
from fanfold_server.moderation.model import Decision, Kind, State
from fanfold_server.moderation.writes import HideReply, Moderate
from fanfold_server.named_feeds.items import SetItem
from fanfold_server.named_feeds.writes import CreateFeed, DeleteFeed, UpdateFeed
from fanfold_server.notifications.marks import MarkRead, seen_by
from fanfold_server.posts.attachments import require_a_bucket_for
from fanfold_server.posts.create import CreatePost
from fanfold_server.posts.delete import DeletePost, UndoRepost
from fanfold_server.posts.edit import EditPost
from fanfold_server.posts.model import Audience, Content
from fanfold_server.reactions.writes import SetReaction


class _Identity(TypedDict):
    request_id: str
    version: int | None


def converters(signer: Signer, settings: Settings) -> dict[str, Callable[[Any], Change]]:
    """By the request's field in `Write`, which is also the name of its RPC."""
    return {
        "create_post": partial(_create_post, settings),
        "edit_post": partial(_edit_post, settings),
        "delete_post": lambda it: DeletePost(*_post_of(it, "author_id"), **_identity(it)),
        "undo_repost": lambda it: UndoRepost(*_post_of(it), **_identity(it)),
        "react": partial(_react, settings),
        "unreact": lambda it: SetReaction(*_post_of(it), None, **_identity(it)),
        "set_features": _set_features,
        "follow": lambda it: graph.StartFollow(*_followee(it), it.approved, **_identity(it)),
        "unfollow": lambda it: graph.Unfollow(*_followee(it), **_identity(it)),
        "update_follow": _update_follow,
        "remove_follower": partial(_by_followee, graph.RemoveFollower),
        "approve_follow_request": partial(_by_followee, graph.ApproveRequest),
        "reject_follow_request": partial(_by_followee, graph.RejectRequest),
        "block": lambda it: graph.SetHidden(*_pair(it), Hide.BLOCK, True, **_identity(it)),
        "unblock": lambda it: graph.SetHidden(*_pair(it), Hide.BLOCK, False, **_identity(it)),
        "mute": partial(_set_muted, True),
        "unmute": partial(_set_muted, False),
        "mute_keyword": partial(_set_keyword, True),
        "unmute_keyword": partial(_set_keyword, False),
        "update_user": _update_user,
        "delete_user": _delete_user,
        "create_feed": _create_feed,
        "update_feed": _update_feed,
        "delete_feed": _delete_feed,
        "add_to_feed": partial(_set_in_feed, True),
        "remove_from_feed": partial(_set_in_feed, False),
        "mark_notifications_read": partial(_mark_read, signer),
        "hide_reply": _hide_reply,
        "moderate": _moderate,
    }


def _create_post(settings: Settings, request: pb.CreatePostRequest) -> Change:
    draft, identity = content.draft(request), _identity(request)
    if identity["version"] is not None:
        if not draft.post_id:
            raise InvalidArgument("post_id", "is required with a source_version")
        if draft.post_id in draft.named_ids:
            raise InvalidArgument("post_id", "must not be that of the post which it names")
    if draft.audience == Audience.FEEDS and not draft.feed_ids:
        raise InvalidArgument("feed_ids", "is required with AUDIENCE_FEEDS")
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
    pair, has = _followee(request), request.HasField
    affinity = validate.affinity("affinity", request.affinity) if has("affinity") else None
    close_friend = request.close_friend if has("close_friend") else None
    hide_reposts = validate.hide_reposts(request)
    return graph.UpdateFollow(*pair, affinity, close_friend, hide_reposts, **_identity(request))


def _by_followee(kind: type[graph.GraphChange], request: Any) -> Change:
    if not request.feed_id:
        return kind(*_pair(request), **_identity(request))
    user_id, account_id = _feed_of(request)
    target_id = required_id("target_id", request.target_id)
    return kind(user_id, target_id, as_feed=account_id, **_identity(request))


def _set_muted(is_muted: bool, request: Any) -> Change:
    ends = validate.expire_time(request) if is_muted else None
    return graph.SetHidden(*_followee(request), Hide.MUTE, is_muted, ends, **_identity(request))


def _set_keyword(is_muted: bool, request: Any) -> Change:
    user_id, keyword = required_id("user_id", request.user_id), validate.keyword(request.keyword)
    ends = validate.expire_time(request) if is_muted else None
    return SetKeyword(user_id, keyword, is_muted, ends, **_identity(request))


def _create_feed(request: pb.CreateFeedRequest) -> Change:
    owner_id, feed_id = (
        required_id("owner_id", request.owner_id),
        feed_fields.own_id(request.feed_id),
    )
    return CreateFeed(
        *(owner_id, account_of(feed_id), feed_fields.payload(request.payload)),
        post_policy=feed_fields.post_policy(request.post_policy) or PostPolicy.MEMBERS,
        kind=feed_fields.required_kind(request.kind),
        private=feed_fields.is_private(request.visibility),
        **_identity(request),
    )


def _update_feed(request: pb.UpdateFeedRequest) -> Change:
    payload = feed_fields.payload(request.payload) if request.HasField("payload") else None
    policy = feed_fields.post_policy(request.post_policy)
    return UpdateFeed(*_own_feed_of(request), payload, policy, **_identity(request))


def _delete_feed(request: pb.DeleteFeedRequest) -> Change:
    return DeleteFeed(*_own_feed_of(request), **_identity(request))


def _set_in_feed(is_added: bool, request: Any) -> Change:
    (user_id, account_id), identity = _feed_of(request), _identity(request)
    has_time = is_added and request.HasField("create_time")
    validate.require_post_or_author(request)
    if request.author_id:
        if has_time:
            raise InvalidArgument("create_time", "is for a post, and not for an author")
        author_id = required_id("author_id", request.author_id)
        return graph.SetListed(user_id, author_id, is_added, as_feed=account_id, **identity)
    microseconds = None
    if has_time:
        microseconds = validate.past(
            "create_time", request.create_time, validate.CLOCK_SKEW_SECONDS
        )
    post_id = required_id("post_id", request.post_id)
    return SetItem(user_id, account_id, post_id, is_added, microseconds, **identity)


def _mark_read(signer: Signer, request: pb.MarkNotificationsReadRequest) -> Change:
    user_id = required_id("user_id", request.user_id)
    if not request.read_token:
        raise InvalidArgument("read_token", "is required: take it from ListNotifications")
    return MarkRead(user_id, seen_by(signer, user_id, request.read_token), **_identity(request))


def _update_user(request: pb.UpdateUserRequest) -> Change:
    private = request.private if request.HasField("private") else None
    payload = validate.user_payload(request)
    user_id = required_id("user_id", request.user_id)
    return UpdateAccount(user_id, private, payload, **_identity(request))


def _hide_reply(request: pb.HideReplyRequest) -> Change:
    user_id, post_id = _post_of(request)
    decision = Decision(Kind.REPLY, post_id, State.HIDDEN if request.hidden else State.VISIBLE)
    return HideReply(user_id, decision, **_identity(request))


def _moderate(request: pb.ModerateRequest) -> Change:
    return Moderate(request.user_id, moderation_fields.decision(request), **_identity(request))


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


def _followee(request: Any) -> tuple[str, str]:
    """The user, and the account of the other user or of the feed."""
    if not request.feed_id:
        return _pair(request)
    account_id = validate.followed_feed(request)
    return required_id("user_id", request.user_id), account_id


def _feed_of(request: Any) -> tuple[str, str]:
    return required_id("user_id", request.user_id), validate.feed_account(request.feed_id)


def _own_feed_of(request: Any) -> tuple[str, str]:
    return required_id("user_id", request.user_id), account_of(feed_fields.own_id(request.feed_id))
