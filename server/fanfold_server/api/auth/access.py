"""Who may call each RPC. One that is not in the table is refused, even with auth off."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any


class Scope(StrEnum):
    """What an API key allows. No scope includes another: a write key cannot read."""

    READ = "read"
    WRITE = "write"
    ADMIN = "admin"


# Gives every user that a request acts as: for a batch, each of its readers.
Actors = Callable[[Any], Iterable[str]]


@dataclass(frozen=True)
class Access:
    # An API key needs one of these.
    scopes: frozenset[Scope] = frozenset()
    # Gives the users that a JWT's subject must equal. None means that no JWT may call the RPC.
    actors: Actors | None = None
    public: bool = False
    # Names a field that the request sets, and that only the app may.
    app_only_field: Callable[[Any], str | None] | None = None
    # With a JWT, an empty `viewer_id` means its subject, so that leaving it out escapes no block.
    has_viewer: bool = False
    # Whether a request also needs the admin scope.
    needs_admin: Callable[[Any], bool] | None = None


def _user(request: Any) -> Iterable[str]:
    return (request.user_id,)


def _follower_and_approver(request: Any) -> Iterable[str]:
    return (request.user_id, request.target_id) if request.approved else (request.user_id,)


def _every_reader(batch: Any) -> Iterable[str]:
    return (request.user_id for request in batch.requests)


def _author(request: Any) -> Iterable[str]:
    return (request.author_id,)


def _owner(request: Any) -> Iterable[str]:
    return (request.owner_id,)


def _viewer(request: Any) -> Iterable[str]:
    return (request.viewer_id,)


def _nobody(_: Any) -> Iterable[str]:
    return ()


def _skip_ads(request: Any) -> str | None:
    return "skip_ads" if request.skip_ads else None


def _replay_field(request: Any) -> str | None:
    given = {field.name for field, _ in request.ListFields()}
    return next((name for name in ("source_version", "create_time") if name in given), None)


def _any_skip_ads(batch: Any) -> str | None:
    return next(filter(None, map(_skip_ads, batch.requests)), None)


def _moderates(batch: Any) -> bool:
    return any(write.HasField("moderate") for write in batch.requests)


_READ, _WRITE = frozenset({Scope.READ}), frozenset({Scope.WRITE})
_ADMIN = Access(frozenset({Scope.ADMIN}))
_ANY_CREDENTIAL = Access(frozenset(Scope), _nobody)
_READ_AS_VIEWER = Access(_READ, _viewer, has_viewer=True)
_PUBLIC = Access(public=True)


def _write_as(actors: Actors) -> Access:
    return Access(_WRITE, actors, app_only_field=_replay_field)


ACCESS: Mapping[str, Access] = {
    "fanfold.v1.FeedService.CreatePost": _write_as(_author),
    "fanfold.v1.FeedService.EditPost": _write_as(_author),
    "fanfold.v1.FeedService.DeletePost": _write_as(_author),
    "fanfold.v1.FeedService.CreateUpload": _write_as(_user),
    "fanfold.v1.FeedService.CompleteUpload": _write_as(_user),
    "fanfold.v1.FeedService.GetUpload": Access(_READ, _user),
    "fanfold.v1.FeedService.Follow": _write_as(_follower_and_approver),
    "fanfold.v1.FeedService.UndoRepost": _write_as(_user),
    "fanfold.v1.FeedService.React": _write_as(_user),
    "fanfold.v1.FeedService.Unreact": _write_as(_user),
    "fanfold.v1.FeedService.RecordImpressions": _write_as(_user),
    "fanfold.v1.FeedService.SetFeatures": Access(_WRITE),
    "fanfold.v1.FeedService.Unfollow": _write_as(_user),
    "fanfold.v1.FeedService.UpdateFollow": _write_as(_user),
    "fanfold.v1.FeedService.RemoveFollower": _write_as(_user),
    "fanfold.v1.FeedService.ApproveFollowRequest": _write_as(_user),
    "fanfold.v1.FeedService.RejectFollowRequest": _write_as(_user),
    "fanfold.v1.FeedService.Block": _write_as(_user),
    "fanfold.v1.FeedService.Unblock": _write_as(_user),
    "fanfold.v1.FeedService.Mute": _write_as(_user),
    "fanfold.v1.FeedService.Unmute": _write_as(_user),
    "fanfold.v1.FeedService.UpdateUser": _write_as(_user),
    "fanfold.v1.FeedService.DeleteUser": _write_as(_user),
    "fanfold.v1.FeedService.CreateFeed": _write_as(_owner),
    "fanfold.v1.FeedService.UpdateFeed": _write_as(_user),
    "fanfold.v1.FeedService.DeleteFeed": _write_as(_user),
    "fanfold.v1.FeedService.AddToFeed": _write_as(_user),
    "fanfold.v1.FeedService.RemoveFromFeed": _write_as(_user),
    "fanfold.v1.FeedService.MuteKeyword": _write_as(_user),
    "fanfold.v1.FeedService.UnmuteKeyword": _write_as(_user),
    "fanfold.v1.FeedService.MarkNotificationsRead": _write_as(_user),
    "fanfold.v1.FeedService.HideReply": _write_as(_user),
    "fanfold.v1.FeedService.BatchWrite": Access(_WRITE, needs_admin=_moderates),
    "fanfold.v1.FeedService.BatchGetHomeFeeds": Access(
        _READ, _every_reader, app_only_field=_any_skip_ads
    ),
    "fanfold.v1.FeedService.StreamHomeFeeds": Access(
        _READ, _every_reader, app_only_field=_any_skip_ads
    ),
    "fanfold.v1.FeedService.GetHomeFeed": Access(_READ, _user, app_only_field=_skip_ads),
    "fanfold.v1.FeedService.CountNewPosts": Access(_READ, _user),
    "fanfold.v1.FeedService.WatchHomeFeed": Access(_READ, _user),
    "fanfold.v1.FeedService.ListNotifications": Access(_READ, _user),
    "fanfold.v1.FeedService.CountUnreadNotifications": Access(_READ, _user),
    "fanfold.v1.FeedService.WatchUnreadNotifications": Access(_READ, _user),
    "fanfold.v1.FeedService.ListFollowRequests": Access(_READ, _user),
    "fanfold.v1.FeedService.ListBlocks": Access(_READ, _user),
    "fanfold.v1.FeedService.ListMutes": Access(_READ, _user),
    "fanfold.v1.FeedService.ListMutedKeywords": Access(_READ, _user),
    "fanfold.v1.FeedService.GetRelationship": Access(_READ, _user),
    "fanfold.v1.FeedService.GetPost": _READ_AS_VIEWER,
    "fanfold.v1.FeedService.ListReplies": _READ_AS_VIEWER,
    "fanfold.v1.FeedService.GetProfileFeed": _READ_AS_VIEWER,
    "fanfold.v1.FeedService.ListFollowers": _READ_AS_VIEWER,
    "fanfold.v1.FeedService.ListFollows": _READ_AS_VIEWER,
    "fanfold.v1.FeedService.GetFeed": _READ_AS_VIEWER,
    "fanfold.v1.FeedService.GetFeedInfo": _READ_AS_VIEWER,
    "fanfold.v1.FeedService.ListFeeds": _READ_AS_VIEWER,
    "fanfold.v1.FeedService.ListFollowedFeeds": _READ_AS_VIEWER,
    "fanfold.v1.FeedService.ListFeedAuthors": _READ_AS_VIEWER,
    "fanfold.v1.FeedService.GetUser": _READ_AS_VIEWER,
    "fanfold.v1.FeedService.BatchGetUsers": _READ_AS_VIEWER,
    "fanfold.v1.FeedService.BatchGetPosts": _READ_AS_VIEWER,
    "fanfold.v1.FeedService.GetThread": _READ_AS_VIEWER,
    "fanfold.v1.FeedService.ListReactions": _READ_AS_VIEWER,
    "fanfold.v1.AdminService.Moderate": _ADMIN,
    "fanfold.v1.AdminService.GetModeration": _ADMIN,
    "fanfold.v1.AdminService.ListModerations": _ADMIN,
    "fanfold.v1.AdminService.ReviewPosts": _ADMIN,
    "fanfold.v1.AdminService.ExportImpressions": _ADMIN,
    "fanfold.v1.AdminService.ExportRecords": _ADMIN,
    "fanfold.v1.AdminService.ExportSnapshot": _ADMIN,
    "fanfold.v1.AdminService.GetStatus": _ADMIN,
    "fanfold.v1.AdminService.ImportRecords": _ADMIN,
    "fanfold.v1.AdminService.ListDeferredWrites": _ADMIN,
    "fanfold.v1.AdminService.ListEvents": _ADMIN,
    "fanfold.v1.AdminService.ListSetAsideJobs": _ADMIN,
    "fanfold.v1.AdminService.RetryJobs": _ADMIN,
    "fanfold.v1.AdminService.TakeDownPost": _ADMIN,
    "fanfold.v1.AdminService.UpdateFlags": _ADMIN,
    "fanfold.v1.AdminService.VerifyFeeds": _ADMIN,
    "fanfold.v1.AdminService.WaitForFanout": _ADMIN,
    "fanfold.v1.AdminService.WarmFeeds": _ADMIN,
    "fanfold.v1.AdminService.WatchEvents": _ADMIN,
    "fanfold.v1.TestingService.Reset": _ADMIN,
    "grpc.health.v1.Health.Check": _PUBLIC,
    "grpc.health.v1.Health.List": _PUBLIC,
    "grpc.health.v1.Health.Watch": _PUBLIC,
    "grpc.reflection.v1alpha.ServerReflection.ServerReflectionInfo": _ANY_CREDENTIAL,
}
