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

_DEFERRABLE = "create_post", "edit_post", "react", "unreact", "undo_repost", "set_features"
_WITH_WRITE_TIME = *versions.ABOUT_AN_ACCOUNT, Thing.PRIVACY, Thing.REACTION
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
    target_id = post_id = ""
    if thing in versions.ABOUT_AN_ACCOUNT:
        _, target_id = validate.user_and_target(message.user_id, message.target_id)
    elif thing is Thing.FEATURES:
        post_id = optional_id("post_id", message.post_id)
    elif thing is not Thing.PRIVACY:
        post_id = required_id("post_id", message.post_id)
    named = required_id("user_id", message.user_id), thing, target_id, post_id
    if message.HasField("write_time"):
        if message.steps or thing not in _WITH_WRITE_TIME:
            raise InvalidArgument("write_time", "cannot go with steps, or with this kind")
        return VersionRecord(*named, [], "", validate.past("write_time", message.write_time))
    steps = [_step(step, thing) for step in message.steps]
    if not steps or thing is Thing.AFFINITY or len({it[:2] for it in steps}) < len(steps):
        raise InvalidArgument("steps", "are required, each once, or else write_time")
    return VersionRecord(*named, steps, message.state, None)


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
    return message.write
