"""A named feed's own fields, as requests give them."""

from fanfold.v1 import feed_pb2 as pb
from fanfold_server.api.validate import known, required_id
from fanfold_server.events.feeds import Kind, PostPolicy
from fanfold_server.infra.errors import InvalidArgument
from fanfold_server.infra.feed_ids import is_topic
from fanfold_server.named_feeds.writes import MAX_PAYLOAD_BYTES

_KINDS = {
    pb.FEED_KIND_UNSPECIFIED: None,
    pb.FEED_KIND_GROUP: Kind.GROUP,
    pb.FEED_KIND_LIST: Kind.LIST,
    pb.FEED_KIND_COLLECTION: Kind.COLLECTION,
}
_POLICIES = {
    pb.POST_POLICY_UNSPECIFIED: None,
    pb.POST_POLICY_MEMBERS: PostPolicy.MEMBERS,
    pb.POST_POLICY_OWNER: PostPolicy.OWNER,
    pb.POST_POLICY_ANYONE: PostPolicy.ANYONE,
}
_IS_PRIVATE = {
    pb.FEED_VISIBILITY_UNSPECIFIED: True,
    pb.FEED_VISIBILITY_PUBLIC: False,
    pb.FEED_VISIBILITY_PRIVATE: True,
}


def own_id(feed_id: str) -> str:
    """The ID of a feed that has an owner."""
    if is_topic(required_id("feed_id", feed_id)):
        raise InvalidArgument(
            "feed_id", "must not start with #: that is a topic, which has no owner"
        )
    return feed_id


def kind(given: pb.FeedKind.ValueType) -> Kind | None:
    return known("kind", given, _KINDS)


def required_kind(given: pb.FeedKind.ValueType) -> Kind:
    if (found := kind(given)) is None:
        raise InvalidArgument("kind", "is required")
    return found


def post_policy(given: pb.PostPolicy.ValueType) -> PostPolicy | None:
    return known("post_policy", given, _POLICIES)


def is_private(given: pb.FeedVisibility.ValueType) -> bool:
    return known("visibility", given, _IS_PRIVATE)


def payload(given: bytes) -> bytes:
    if len(given) > MAX_PAYLOAD_BYTES:
        raise InvalidArgument("payload", f"must be at most {MAX_PAYLOAD_BYTES:,} bytes")
    return given
