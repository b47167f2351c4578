"""A program for 9af8ffe's Python client, which calls every one of its methods.

It runs with that client on its path, against the empty server at FANFOLD_ADDRESS, which has a
bucket and offers Reset. Its argument is the path of a photo.
"""

import asyncio
import sys
from pathlib import Path

from grpc import StatusCode

from fanfold import AsyncClient, Client, FanfoldError
from fanfold.v1 import admin_pb2 as admin
from fanfold.v1 import feed_pb2 as feed


class Tracked:
    """Notes which of a client's methods are used."""

    def __init__(self, client):
        self._client = client
        self.unused = {name for name in dir(Client) if not name.startswith("_")}

    def __getattr__(self, name):
        self.unused.discard(name)
        return getattr(self._client, name)


def ids(items):
    return [item.post.post_id for item in items]


def failure(call, *arguments):
    try:
        call(*arguments)
    except FanfoldError as error:
        return error
    raise AssertionError("the call succeeded")


def posts_and_feeds(client):
    assert client.follow("ann", "bakery").state == feed.FOLLOW_STATE_FOLLOWING
    for post_id in ("rye", "spelt", "typo", "spam"):
        client.create_post("bakery", post_id, post_id=post_id)
    assert client.edit_post("bakery", "rye", "Dark rye").post.text == "Dark rye"
    client.delete_post("bakery", "typo")
    client.take_down_post("spam")
    client.create_post("bob", "Thanks", post_id="thanks", reply_to_post_id="rye")
    client.create_post("bob", repost_of_post_id="rye")
    client.undo_repost("bob", "rye")
    client.react("ann", "rye", "love")
    client.react("bob", "rye")
    client.unreact("bob", "rye")
    assert not client.wait_for_fanout().set_aside_jobs

    rye = client.get_post("rye", viewer_id="ann")
    assert (rye.reaction, rye.post.counts.reactions, rye.post.counts.reposts) == ("love", 1, 0)
    assert ids(client.list_replies("rye").items) == ids(client.iter_replies("rye")) == ["thanks"]
    assert ids(client.iter_home_feed("ann", page_size=1)) == ["spelt", "rye"]
    assert ids(client.get_profile_feed("bob").items) == ids(client.iter_profile_feed("bob"))
    assert len(client.get_home_feed("ann", order=feed.FEED_ORDER_RANKED, explain=True).items) == 2
    good, bad = client.batch_get_home_feeds(["ann", ""]).results
    assert ids(good.feed.items) == ["spelt", "rye"] and bad.error.field == "user_id"

    token = client.get_home_feed("ann").refresh_token
    with client.watch_home_feed("ann", token) as watch:
        client.create_post("bakery", "Buns", post_id="buns")
        assert next(new.count for new in watch if new.count) == 1
    assert client.count_new_posts("ann", token).new_posts.count == 1
    assert ids(client.iter_home_feed("ann", refresh_token=token)) == ["buns"]


def people(client):
    assert client.update_user("owl", private=True).user.private
    for user in ("ann", "bob", "cat"):
        assert client.follow(user, "owl").state == feed.FOLLOW_STATE_REQUESTED
    assert len(client.list_follow_requests("owl").follows) == 3
    client.approve_follow_request("owl", "ann")
    client.approve_follow_request("owl", "bob")
    client.reject_follow_request("owl", "cat")
    client.remove_follower("owl", "bob")
    assert not list(client.iter_follow_requests("owl"))
    assert [it.user_id for it in client.iter_followers("owl")] == ["ann"]
    assert len(client.list_followers("owl").follows) == 1
    client.update_follow("ann", "owl", close_friend=True)
    assert client.get_relationship("ann", "owl").close_friend
    client.unfollow("ann", "owl")
    assert [it.target_id for it in client.iter_follows("ann")] == ["bakery"]
    assert len(client.list_follows("ann").follows) == 1
    client.block("ann", "troll")
    client.mute("ann", "bore")
    assert [it.target_id for it in client.iter_blocks("ann")] == ["troll"]
    assert [it.target_id for it in client.iter_mutes("ann")] == ["bore"]
    client.unblock("ann", "troll")
    client.unmute("ann", "bore")
    assert not client.list_blocks("ann").accounts and not client.list_mutes("ann").accounts
    client.delete_user("cat")
    assert client.get_user("cat").user.deleted
    error = failure(client.follow, "ann", "ann")
    assert (error.code, error.field) == (StatusCode.INVALID_ARGUMENT, "target_id")


def ranking_and_transfer(client):
    client.set_features({"age": 30}, user_id="ann")
    client.record_impressions("ann", {"rye": 2})
    assert [it.user_features["age"] for it in client.iter_impressions()] == [30]
    assert client.export_impressions().impressions[0].liked
    follow = feed.FollowRequest(user_id="dee", target_id="bakery", source_version=1)
    good, bad = client.batch_write([follow, feed.ReactRequest(user_id="dee")]).results
    assert good.state == feed.FOLLOW_STATE_FOLLOWING and bad.error.field == "post_id"
    records = admin.Records(follows=[admin.ImportedFollow(user_id="eve", target_id="bakery")])
    assert client.import_records(records).loaded == 1
    assert len(client.export_records(admin.RECORD_KIND_FOLLOWS).records.follows) == 3
    assert len(list(client.iter_records(admin.RECORD_KIND_FOLLOWS, page_size=1))) == 3
    assert failure(client.import_follows, [("fay", "bakery")]).code is StatusCode.UNIMPLEMENTED


def uploads(client, photo):
    ready = client.upload_file("bakery", photo)
    assert client.get_upload("bakery", ready.upload_id).upload.state == feed.UPLOAD_STATE_READY
    assert client.create_post("bakery", attachments=[ready.attachment]).post.attachments[0].url
    unsent = client.create_upload("bakery", "image/jpeg", 10).upload
    assert failure(client.complete_upload, "bakery", unsent.upload_id).reason == "FILE_NOT_RECEIVED"


def operations(client):
    client.wait_for_fanout()
    assert client.get_status().service_levels
    assert client.update_flags(celebrity_threshold=7).celebrity_threshold == 7
    assert not client.list_set_aside_jobs().jobs and not client.retry_jobs().retried
    assert client.warm_feeds(["eve"]).built == 1
    assert not client.verify_feeds(["ann", "eve"]).difference_count


async def batched_reads():
    async with AsyncClient(batch_home_feeds=True) as client:
        pages = await asyncio.gather(*map(client.get_home_feed, ["ann", "dee", "eve"]))
        scroll = [item async for item in client.iter_home_feed("ann", page_size=1)]
    assert scroll and all(ids(page.items) == ids(scroll) for page in pages)


if __name__ == "__main__":
    assert hasattr(admin, "ImportFollowsRequest"), "this is not the released client"
    tracked = Tracked(Client())
    posts_and_feeds(tracked)
    people(tracked)
    ranking_and_transfer(tracked)
    uploads(tracked, Path(sys.argv[1]))
    operations(tracked)
    asyncio.run(batched_reads())
    tracked.reset()
    assert not tracked.get_home_feed("ann").items
    tracked.close()
    assert not tracked.unused, tracked.unused
