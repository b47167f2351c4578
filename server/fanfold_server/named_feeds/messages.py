"""Named feeds as protobuf."""

from fanfold.v1 import feed_pb2 as pb
from fanfold_server.events.feeds import Feed


def feed_message(feed: Feed) -> pb.Feed | None:
    """None until it is created."""
    if feed.kind is None:
        return None
    message = pb.Feed(
        feed_id=feed.feed_id,
        owner_id=feed.owner_id,
        kind=pb.FeedKind.Value(f"FEED_KIND_{feed.kind.upper()}"),
        visibility=pb.FEED_VISIBILITY_PRIVATE if feed.private else pb.FEED_VISIBILITY_PUBLIC,
        post_policy=pb.PostPolicy.Value(f"POST_POLICY_{feed.post_policy.upper()}"),
        payload=b"" if feed.deleted else feed.payload,
    )
    if feed.create_time:
        message.create_time.FromDatetime(feed.create_time)
    return message
