"""Counts the items that a refresh would give."""

from fanfold.v1.feed_pb2 import NewPosts
from fanfold_hotpath.filters import Filter
from fanfold_hotpath.home import NewPostsRead
from fanfold_server.feeds.pipeline import Pipeline
from fanfold_server.feeds.watch import Count

MAX_COUNT = 99


async def count_new_posts(
    pipeline: Pipeline, user_id: str, refresh_token: str, only: Filter | None
) -> Count[NewPosts]:
    read = NewPostsRead(user_id, MAX_COUNT + 1, "", refresh_token)
    read.filter = only
    count, is_all, deferred_outboxes, consulted = await pipeline.read(read)
    new_posts = NewPosts(
        count=min(count, MAX_COUNT),
        more=count > MAX_COUNT or not is_all,
        deferred_outboxes=deferred_outboxes,
        degraded=read.degraded,
    )
    return Count(new_posts, consulted, bool(read.degraded))
