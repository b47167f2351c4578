"""An app's history, made up at random, and all that its users can see of it."""

from datetime import UTC, datetime, timedelta
from random import Random

import grpc
from google.protobuf.json_format import MessageToDict

from fanfold import AsyncClient
from fanfold.v1 import feed_pb2 as pb
from fanfold.v1.admin_pb2 import RecordKind
from fanfold_server.posts.store import expired
from tests.support.waiting import eventually

KINDS = "users", "follows", "blocks", "mutes", "moderations", "reply_hides", "posts", "reactions"
KINDS_WITH_FEEDS = "users", "feeds", *KINDS[1:], "muted_keywords", "feed_items"
USERS = [f"user-{n}" for n in range(6)]
_START = datetime(2024, 5, 1, tzinfo=UTC)
_WEIGHTS = {
    **{"post": 12, "reply": 5, "repost": 5, "quote": 2, "edit_post": 4, "delete_post": 3},
    **{"undo_repost": 2, "react": 6, "unreact": 2, "update_user": 2, "delete_user": 0.1},
    **{"follow": 14, "unfollow": 2, "update_follow": 4, "remove_follower": 1},
    **{"approve_follow_request": 5, "reject_follow_request": 2},
    **{"block": 1, "unblock": 4, "mute": 1, "unmute": 3},
}
# One step in seven is one of these.
_SCREEN_WEIGHTS = {
    **{"payload": 3, "story": 2, "expired story": 1},
    **{"moderate user": 2, "moderate post": 3, "hide_reply": 4},
}
# A history with named feeds has these too.
_FEED_WEIGHTS = {
    **{"create_feed": 6, "update_feed": 3, "delete_feed": 0.4, "post in feeds": 16, "relabel": 4},
    **{"join": 12, "leave": 1.5, "judge member": 5, "mute feed": 1.5, "hide_reposts": 3},
    **{"list": 7, "collect": 9, "leave group": 3, "keyword": 3, "timed mute": 1.5},
    "delete_user": 0.25,
}
# Each one's kind and visibility, by ID. Its owner is the user at the same index, in a cycle.
_FEEDS = {
    f"{visibility}-{kind}{copy}".lower(): (f"FEED_KIND_{kind}", f"FEED_VISIBILITY_{visibility}")
    for kind, copy in [("GROUP", ""), ("LIST", ""), ("COLLECTION", ""), ("GROUP", "-2")]
    for visibility in ("PRIVATE", "PUBLIC")
}
_OWNERS = {feed_id: USERS[at % len(USERS)] for at, feed_id in enumerate(_FEEDS)}
FEED_IDS = [*_FEEDS, "#bread", "#jam"]
_GROUPS = [it for it in FEED_IDS if "group" in it or it.startswith("#")]
_WORDS = "rye", "spelt", "Sour dough", "oats"


async def live_through(api, seed, steps, after=(), with_feeds=False):
    """Makes writes with no version. Returns those that were accepted, numbered as in a log."""
    random, log = Random(seed), list(after)
    posts = [(it.create_post.author_id, it.create_post.post_id) for it in log]
    posts = [(author, post_id) for author, post_id in posts if post_id]
    for step in steps:
        is_of_feeds = with_feeds and random.random() < 0.6
        made = (_some_feed_write if is_of_feeds else _some_write)(random, step, posts)
        if step % 7 == 6 and posts:
            made = _some_screen_write(random, step, posts, log)
        items = await export(api, "feed_items") if made.add_to_feed.post_id else None
        (result,) = (await api.call("BatchWrite", requests=[made])).results
        # An app logs no add that changed nothing. With a version, it would move its post.
        if items is not None and items == await export(api, "feed_items"):
            continue
        if not result.HasField("error"):
            if result.post_id:
                posts.append((made.create_post.author_id, result.post_id))
            getattr(made, made.WhichOneof("request")).source_version = step
            log.append(made)
    return log


def write(kind, version, /, **fields):
    return pb.Write(**{kind: fields | {"source_version": version}})


def shuffled_and_repeated(log, seed):
    random = Random(seed)
    mixed = log + random.choices(log, k=len(log) // 2)
    random.shuffle(mixed)
    return mixed


async def replay(api, log, batch_size=50):
    for start in range(0, len(log), batch_size):
        reply = await api.call("BatchWrite", requests=log[start : start + batch_size])
        assert [result.error for result in reply.results if result.HasField("error")] == []


async def export(api, kind, **fields):
    number = RecordKind.Value(f"RECORD_KIND_{kind.upper()}")
    async with AsyncClient(api.parts.address) as client:
        return [record async for record in client.iter_records(number, **fields)]


async def snapshot(api, **fields):
    """Its batches."""
    async with AsyncClient(api.parts.address) as client:
        return [reply.records async for reply in client.export_snapshot(**fields)]


async def restore(api, batches, **options):
    """The reasons of the refusals."""
    replies = [await api.call("ImportRecords", records=it, **options) for it in batches]
    return [refusal.reason for reply in replies for refusal in reply.refused]


async def everything_seen(api, users=USERS):
    async def expired_posts_are_erased():
        async with api.parts.caches.database.connection() as connection:
            return not await expired(connection, limit=1)

    # Until then, one is in its author's count. A deferred one is stored by a job.
    await api.call("WaitForFanout")
    await eventually(expired_posts_are_erased)
    await api.call("WaitForFanout")
    seen = {}
    for user in users:
        seen["home", user] = _items(await api.pages(user, page_size=100))
        accounts = await api.call("BatchGetUsers", viewer_id=user, user_ids=users)
        seen["users", user] = MessageToDict(accounts)
        for other in users:
            pages = await api.profile_pages(other, viewer_id=user, page_size=100)
            seen["profile", user, other] = _items(pages)
            if other != user:
                standing = await api.relate("GetRelationship", user, other)
                # Its earned part decays from when each write arrived, and is below 100.
                standing.affinity = round(standing.affinity / 1000)
                seen["relationship", user, other] = MessageToDict(standing)
        posts = [item["post"] for other in users for item in seen["profile", user, other]]
        answered = [it["postId"] for it in posts if "replies" in it.get("counts", ())]
        seen["threads", user] = [
            _items([await api.call("GetThread", viewer_id=user, post_id=it, page_size=100)])
            for it in answered
        ]
    return seen


async def feeds_seen(api):
    """As `everything_seen`, with what a history that has named feeds adds."""
    seen = await everything_seen(api)
    for user in "", *USERS:
        for feed_id in "", *FEED_IDS:
            seen["feed", user, feed_id] = await _or_code(_feed_items(api, feed_id, user))
    for feed_id in FEED_IDS:
        seen["info", feed_id] = await _or_code(_feed_fields(api, feed_id))
    for user in USERS:
        keywords = (await api.call("ListMutedKeywords", user_id=user, page_size=100)).keywords
        seen["keywords", user] = {it.keyword: it.expire_time.seconds for it in keywords}
        mutes = await export(api, "mutes", user_id=user)
        seen["mutes", user] = {it.target_id + it.feed_id: it.expire_time.seconds for it in mutes}
    return seen


async def _feed_items(api, feed_id, user):
    return _items(await api.feed_pages(feed_id, user, page_size=100))


async def _feed_fields(api, feed_id):
    """Without the times, which are those of arrival."""
    feed = (await api.call("GetFeedInfo", feed_id=feed_id)).feed
    feed.ClearField("create_time")
    page = {"feed_id": feed_id, "page_size": 100}
    fields = MessageToDict(feed)
    fields["followers"] = {it.user_id for it in (await api.call("ListFollowers", **page)).follows}
    if feed.owner_id:
        asking = (await api.call("ListFollowRequests", user_id=feed.owner_id, **page)).follows
        fields["requests"] = {it.user_id for it in asking}
    if feed.kind == pb.FEED_KIND_LIST:
        fields["authors"] = set((await api.call("ListFeedAuthors", **page)).author_ids)
    return fields


async def _or_code(read):
    try:
        return await read
    except grpc.aio.AioRpcError as error:
        if error.code() != grpc.StatusCode.NOT_FOUND:
            raise
        return "NOT_FOUND"


def _items(pages):
    items = [item for page in pages for item in page.items]
    for item in items:
        # An edit is timed as it arrives.
        for post in (item.post, item.original):
            if post.post_id:
                post.ClearField("edit_time")
    return [MessageToDict(item) for item in items]


def _some_write(random, step, posts):
    (kind,) = random.choices(list(_WEIGHTS), list(_WEIGHTS.values()))
    user, other = random.sample(USERS, 2)
    author, post_id = random.choice(posts[-12:]) if posts else (user, "none")
    new = {
        "author_id": user,
        "post_id": f"post-{step}",
        "create_time": _START + timedelta(minutes=step),
    }
    text = {"text": f"Text {step}"}
    match kind:
        case "post":
            return pb.Write(create_post=new | text | {"payload": random.randbytes(2)})
        case "reply":
            return pb.Write(create_post=new | text | {"reply_to_post_id": post_id})
        case "repost":
            return pb.Write(create_post=new | {"repost_of_post_id": post_id})
        case "quote":
            return pb.Write(create_post=new | text | {"repost_of_post_id": post_id})
        case "edit_post":
            change = random.choice([text, {"payload": random.randbytes(2)}])
            fields = {"author_id": author, "post_id": post_id} | change
        case "delete_post":
            fields = {"author_id": author, "post_id": post_id}
        case "undo_repost" | "unreact":
            fields = {"user_id": user, "post_id": post_id}
        case "react":
            fields = {"user_id": user, "post_id": post_id, "kind": random.choice(["like", "wow"])}
        case "update_user":
            fields = {"user_id": user, "private": random.random() < 0.5}
        case "delete_user":
            fields = {"user_id": user}
        case "update_follow":
            change = random.choice([{"affinity": 1000 * step}, {"close_friend": step % 3 > 0}])
            fields = {"user_id": user, "target_id": other} | change
        case _:
            fields = {"user_id": user, "target_id": other}
    return pb.Write(**{kind: fields})


def _some_screen_write(random, step, posts, log):
    (kind,) = random.choices(list(_SCREEN_WEIGHTS), list(_SCREEN_WEIGHTS.values()))
    user, (_, post_id) = random.choice(USERS), random.choice(posts[-12:])
    now = _START + timedelta(minutes=step)
    later = {"expire_time": now.replace(year=2200)}
    story = {"author_id": user, "post_id": f"post-{step}", "create_time": now, "text": "Story"}
    story["reply_to_post_id"] = random.choice(["", post_id])
    # Most accounts must end up visible, or there would be little to compare.
    state = random.choice([1, 1, 1, 2, 3] if kind == "moderate user" else [1, 2, 3])
    decision = {"state": state, "reason": f"Case {step}"}
    decision |= random.choice([{}, later]) if state > 1 else {}
    created = {it.create_post.post_id: it.create_post for it in log}
    replies = [it for it in created.values() if it.reply_to_post_id]
    match kind:
        case "story":
            return pb.Write(create_post=story | later)
        case "expired story":
            # Only a write with a version may have expired already.
            return write("create_post", step, **story, expire_time=now + timedelta(days=1))
        case "moderate user":
            return pb.Write(moderate={"user_id": user} | decision)
        case "moderate post":
            return pb.Write(moderate={"post_id": post_id} | decision)
        case "hide_reply" if replies:
            first = reply = random.choice(replies[-4:])
            while first.reply_to_post_id:
                first = created[first.reply_to_post_id]
            hide = {"post_id": reply.post_id, "hidden": random.random() < 0.7}
            return pb.Write(hide_reply={"user_id": first.author_id} | hide)
    payload = random.randbytes(random.choice([0, 2, 2]))
    return pb.Write(update_user={"user_id": user, "payload": payload})


def _some_feed_write(random, step, posts):
    (kind,) = random.choices(list(_FEED_WEIGHTS), list(_FEED_WEIGHTS.values()))
    user, other = random.sample(USERS, 2)
    author, post_id = random.choice(posts[-12:]) if posts else (user, "none")
    now, is_on = _START + timedelta(minutes=step), random.random() < 0.75
    end = random.choice([{}, {"expire_time": now.replace(year=2200)}])
    words = {"labels": random.sample(["a", "b"], random.randrange(3))}
    words["mentioned_user_ids"] = random.sample(USERS, random.choice([0, 0, 1, 2]))
    changes = {"payload": random.randbytes(2), "post_policy": random.choice([1, 2, 3, 3])}
    followed = {"user_id": user, "feed_id": random.choice(FEED_IDS)}

    def owned(word=""):
        feed_id = random.choice([it for it in _FEEDS if word in it])
        return {"user_id": _OWNERS[feed_id], "feed_id": feed_id}

    match kind if step > 25 else "create_feed":
        case "create_feed":
            owner_id, feed_id = owned().values()
            fixed = dict(zip(("kind", "visibility"), _FEEDS[feed_id], strict=True))
            return pb.Write(
                create_feed={"owner_id": owner_id, "feed_id": feed_id} | fixed | changes
            )
        case "update_feed":
            fields = owned() | dict([random.choice(list(changes.items()))])
        case "delete_feed":
            fields = owned()
        case "post in feeds":
            kind, fields = (
                "create_post",
                words
                | {
                    "author_id": user,
                    "post_id": f"post-{step}",
                    "create_time": now,
                    "text": f"Some {random.choice(_WORDS)}",
                    "reply_to_post_id": random.choice(["", "", "", post_id]),
                    "feed_ids": random.sample(_GROUPS, random.choice([0, 1, 1, 2])),
                    "audience": random.choice([0, 0, 0, pb.AUDIENCE_FOLLOWERS, pb.AUDIENCE_FEEDS]),
                },
            )
        case "relabel":
            name = random.choice(list(words))
            edit = {name: words[name], "update_mask": {"paths": [name]}}
            kind, fields = "edit_post", {"author_id": author, "post_id": post_id} | edit
        case "join":
            kind, fields = "follow", followed | {"approved": random.random() < 0.4}
        case "leave":
            kind, fields = "unfollow", followed
        case "judge member":
            kind = random.choice(["reject_follow_request", "remove_follower"])
            kind, fields = (
                "approve_follow_request" if is_on else kind,
                owned() | {"target_id": other},
            )
        case "mute feed":
            kind, fields = ("mute", followed | end) if is_on else ("unmute", followed)
        case "timed mute":
            kind, fields = "mute", {"user_id": user, "target_id": other} | end
        case "hide_reposts":
            kind, fields = "update_follow", {"user_id": user, "target_id": other, kind: is_on}
        case "list":
            kind = "add_to_feed" if is_on else "remove_from_feed"
            fields = owned("list") | {"author_id": other}
        case "collect":
            kind = "add_to_feed" if is_on else "remove_from_feed"
            fields = owned("collection") | {"post_id": post_id}
            fields |= {"create_time": now} if is_on else {}
        case "leave group":
            kind = "remove_from_feed"
            fields = {"user_id": author, "feed_id": random.choice(_GROUPS), "post_id": post_id}
        case "keyword":
            kind = "mute_keyword" if is_on else "unmute_keyword"
            word = random.choice([str.upper, str.lower])(random.choice(_WORDS))
            fields = {"user_id": user, "keyword": word} | (end if is_on else {})
        case _:
            fields = {"user_id": user}
    return pb.Write(**{kind: fields})
