"""Checks the kinds of record that only an export makes."""

from fanfold.v1 import admin_pb2 as pb
from fanfold.v1.feed_pb2 import Write
from fanfold_server.api import validate
from fanfold_server.api.validate import optional_id, required_id
from fanfold_server.events import versions
from fanfold_server.events.versions import Thing
from fanfold_server.graph.history import Move, Step
from fanfold_server.infra.errors import InvalidArgument
from fanfold_server.transfer.records import FeaturesRecord, SeenPostRecord, VersionRecord

_DEFERRABLE = (
    *("create_post", "edit_post", "react", "unreact", "undo_repost", "set_features"),
    *("add_to_feed", "remove_from_feed"),
)
_WITH_WRITE_TIME = (
    *versions.ABOUT_AN_ACCOUNT,
    *(Thing.PRIVACY, Thing.REACTION, Thing.KEYWORD, Thing.FEED_PAYLOAD, Thing.ITEM),
    Thing.USER_PAYLOAD,
)
_OF_A_FEED = Thing.FEED_PAYLOAD, Thing.POST_POLICY, Thing.ITEM
_WITHOUT_A_POST = (
    *(Thing.PRIVACY, Thing.USER_PAYLOAD, Thing.KEYWORD),
    *(Thing.FEED_PAYLOAD, Thing.POST_POLICY),
)
_MAX_RANKING_BYTES = 1_024


def features(message: pb.ImportedFeatures) -> FeaturesRecord:
    if bool(optional_id("user_id", message.user_id)) == bool(
        optional_id("post_id", message.post_id)
    ):
        raise InvalidArgument("user_id", "is required, or else post_id, but not both")
    return FeaturesRecord(message.user_id, message.post_id, validate.features(message.features))


def seen_post(message: pb.ImportedSeenPost) -> SeenPostRecord:
    if message.features.ByteSize() > _MAX_RANKING_BYTES:
        raise InvalidArgument("features", f"must be at most {_MAX_RANKING_BYTES:,} bytes")
    return SeenPostRecord(
        required_id("user_id", message.user_id),
        required_id("post_id", message.post_id),
        optional_id("repost_post_id", message.repost_post_id),
        validate.past("seen_time", message.seen_time),
        validate.dwell_ms("dwell", message.dwell),
        message.features.SerializeToString(),
    )


def version(message: pb.ImportedVersion) -> VersionRecord:
    try:
        thing = Thing(message.kind)
    except ValueError:
        raise InvalidArgument("kind", f"must be one of {', '.join(Thing)}") from None
    post_id, digest = "", message.keyword_digest
    if thing is Thing.FEATURES:
        post_id = optional_id("post_id", message.post_id)
    elif thing not in (*_WITHOUT_A_POST, *versions.ABOUT_AN_ACCOUNT):
        post_id = required_id("post_id", message.post_id)
    owner_id, target_id = _accounts(message, thing)
    named = owner_id, thing, target_id, post_id
    if message.HasField("write_time"):
        if message.steps or thing not in _WITH_WRITE_TIME:
            raise InvalidArgument("write_time", "cannot go with steps, or with this kind")
        return VersionRecord(
            *named, [], "", validate.past("write_time", message.write_time), digest
        )
    steps = [_step(step, thing) for step in message.steps]
    if not steps or thing is Thing.AFFINITY or len({it[:2] for it in steps}) < len(steps):
        raise InvalidArgument("steps", "are required, each once, or else write_time")
    return VersionRecord(*named, steps, message.state, None, digest)


def _accounts(message: pb.ImportedVersion, thing: Thing) -> tuple[str, str]:
    """The IDs of the thing's owner and, if it has one, of its other account."""
    if thing in _OF_A_FEED:
        return validate.feed_account(message.feed_id), ""
    if thing not in versions.ABOUT_AN_ACCOUNT:
        return required_id("user_id", message.user_id), ""
    if not message.feed_id:
        return validate.user_and_target(message.user_id, message.target_id)
    # A list follows its authors.
    if thing is Thing.FOLLOW and not message.user_id:
        return validate.feed_account(message.feed_id), required_id("target_id", message.target_id)
    if message.target_id or thing is Thing.BLOCK:
        raise InvalidArgument("feed_id", "cannot go with both user IDs, or with this kind")
    return required_id("user_id", message.user_id), validate.feed_account(message.feed_id)


def _step(step: pb.VersionStep, thing: Thing) -> Step:
    if step.version < versions.NONE:
        raise InvalidArgument("steps", "must have versions from -1 up")
    if step.action not in (list(Move) if thing is Thing.FOLLOW else [""]):
        raise InvalidArgument("steps", "has an action that this kind does not take")
    if step.action == Move.FOUND and step.value not in (0, 1, 2):
        raise InvalidArgument("steps", "has a value that its action does not take")
    value = validate.affinity("steps", step.value) if step.HasField("value") else None
    return Step(step.version, step.action, value)


def deferred_write(message: pb.DeferredWrite) -> Write:
    """Checks only the write's kind and version. Its fields are checked when it is applied."""
    name = message.write.WhichOneof("request")
    if name not in _DEFERRABLE or validate.version_of(getattr(message.write, name)) is None:
        problem = f"must have a source_version, and be one of {', '.join(_DEFERRABLE)}"
        raise InvalidArgument("write", problem)
    if name in ("add_to_feed", "remove_from_feed"):
        required_id("post_id", getattr(message.write, name).post_id)
    return message.write
