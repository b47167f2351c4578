"""An app's history, made up at random, and all that its users can see of it."""

from datetime import UTC, datetime, timedelta
from random import Random

from google.protobuf.json_format import MessageToDict

from fanfold import AsyncClient
from fanfold.v1 import feed_pb2 as pb
from fanfold.v1.admin_pb2 import RecordKind

KINDS = "users", "follows", "blocks", "mutes", "posts", "reactions"
USERS = [f"user-{n}" for n in range(6)]
_START = datetime(2024, 5, 1, tzinfo=UTC)
_WEIGHTS = {
    **{"post": 12, "reply": 5, "repost": 5, "quote": 2, "edit_post": 4, "delete_post": 3},
    **{"undo_repost": 2, "react": 6, "unreact": 2, "update_user": 2, "delete_user": 0.1},
    **{"follow": 14, "unfollow": 2, "update_follow": 4, "remove_follower": 1},
    **{"approve_follow_request": 5, "reject_follow_request": 2},
    **{"block": 1, "unblock": 4, "mute": 1, "unmute": 3},
}


async def live_through(api, seed, steps, after=()):
    """Makes writes with no version. Returns those that were accepted, numbered as in a log."""
    random, log = Random(seed), list(after)
    posts = [(it.create_post.author_id, it.create_post.post_id) for it in log]
    posts = [(author, post_id) for author, post_id in posts if post_id]
    for step in steps:
        made = _some_write(random, step, posts)
        (result,) = (await api.call("BatchWrite", requests=[made])).results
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
    await api.call("WaitForFanout")
    seen = {}
    for user in users:
        seen["home", user] = _items(await api.pages(user, page_size=100))
        for other in users:
            pages = await api.profile_pages(other, viewer_id=user, page_size=100)
            seen["profile", user, other] = _items(pages)
            if other != user:
                standing = await api.relate("GetRelationship", user, other)
                # Its earned part decays from when each write arrived, and is below 100.
                standing.affinity = round(standing.affinity / 1000)
                seen["relationship", user, other] = MessageToDict(standing)
    return seen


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
