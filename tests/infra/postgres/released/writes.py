"""What record.py sends to release 9af8ffe, on which two followers make a celebrity.

A write is the name of an RPC and the fields of its request.
"""

_POST = {"author_id": "bakery"}
_LOG = {"author_id": "log"}
_ANN, _BOB, _DEE = {"user_id": "ann"}, {"user_id": "bob"}, {"user_id": "dee"}
_PHOTO = {"url": "https://cdn.example/rye.jpg", "content_type": "image/jpeg"}
_LONG_AGO = 1_700_000_000


def _at(second):
    return {"create_time": {"seconds": _LONG_AGO + second}}


def _post(author, post_id, **fields):
    return "CreatePost", {"author_id": author, "post_id": post_id, "text": post_id} | fields


def _pair(method, user, target, **fields):
    return method, {"user_id": user, "target_id": target} | fields


# A worker ran, and finished the jobs of these.
SETTLED = [
    _pair("Follow", "ann", "bakery"),
    _pair("Follow", "ann", "star"),
    _pair("Follow", "bob", "star"),
    _pair("UpdateFollow", "ann", "bakery", affinity=3, close_friend=True),
    ("UpdateUser", {"user_id": "diary", "private": True}),
    _pair("Follow", "bob", "diary"),
    _post("bakery", "rye", text="Rye", attachments=[_PHOTO]),
    _post("star", "tour", payload=b"\x01"),
    _post("diary", "secret"),
    _post("bakery", "typo"),
    ("React", _ANN | {"post_id": "rye"}),
    _pair("Mute", "bob", "bakery"),
    _post("leaver", "farewell"),
    ("SetFeatures", {"post_id": "rye", "features": {"quality": 0.5}}),
    ("RecordImpressions", _ANN | {"impressions": [{"post_id": "rye", "dwell": {"seconds": 4}}]}),
    # A private account's thread, whose replies are dated before their parents.
    ("UpdateUser", {"user_id": "owl", "private": True}),
    _pair("Follow", "pal", "owl"),
    _pair("ApproveFollowRequest", "owl", "pal"),
    _pair("Follow", "reader", "pal"),
    _post("owl", "hoot", **_at(3)),
    _post("pal", "part-1", reply_to_post_id="hoot", **_at(2)),
    _post("pal", "part-2", reply_to_post_id="part-1", **_at(1)),
    ("DeletePost", {"author_id": "owl", "post_id": "hoot"}),
    # A public thread, in which one person replies twice.
    _post("pal", "own"),
    _post("pal", "own-2", reply_to_post_id="own"),
    _post("liker", "once", reply_to_post_id="own"),
    _post("liker", "twice", reply_to_post_id="own"),
    _post("critic", "review", repost_of_post_id="tour"),
    # This user is erased before the upgrade.
    _post("gone", "heckle", reply_to_post_id="review"),
    ("React", {"user_id": "gone", "post_id": "review"}),
    # From an app's change log.
    _pair("Follow", "dee", "log", source_version=1),
    _post("log", "kept", source_version=10),
    ("EditPost", _LOG | {"post_id": "kept", "text": "Edited", "source_version": 12}),
    _post("log", "phoenix", source_version=20),
    ("DeletePost", _LOG | {"post_id": "phoenix", "source_version": 21}),
    _pair("Follow", "eve", "log", source_version=30),
    _pair("Unfollow", "eve", "log", source_version=32),
    _pair("Block", "dee", "troll", source_version=41),
    ("UpdateUser", {"user_id": "vault", "private": True, "source_version": 51}),
    ("React", _DEE | {"post_id": "kept", "kind": "love", "source_version": 61}),
    # These are deferred. The post `late` comes before the upgrade, and `awaited` does not.
    ("React", _DEE | {"post_id": "late", "source_version": 71}),
    _post("dee", "too-soon", reply_to_post_id="awaited", source_version=81),
    ("EditPost", _LOG | {"post_id": "awaited", "text": "Worth the wait", "source_version": 82}),
    ("React", _DEE | {"post_id": "awaited", "kind": "wow", "source_version": 83}),
    ("SetFeatures", {"post_id": "awaited", "features": {"quality": 1}, "source_version": 84}),
    ("UndoRepost", {"user_id": "eve", "post_id": "awaited", "source_version": 86}),
]
# A worker erased this user, but left the jobs that recount the posts which they had responded to.
HALF_DONE = [("DeleteUser", {"user_id": "gone"})]
# No worker ran the jobs of these.
PENDING = [
    _post("bakery", "spelt"),
    ("CreatePost", _POST | {"text": "Unnamed", "reply_to_post_id": "rye"}),
    _post("bob", "again", text="", repost_of_post_id="tour"),
    ("EditPost", _POST | {"post_id": "rye", "text": "Dark rye"}),
    ("DeletePost", _POST | {"post_id": "typo"}),
    ("React", _BOB | {"post_id": "tour", "kind": "wow"}),
    _pair("Follow", "cat", "bakery"),
    _pair("Unfollow", "cat", "bakery"),
    _pair("Block", "star", "cat"),
    ("DeleteUser", {"user_id": "leaver"}),
    ("SetFeatures", _ANN | {"features": {"age": 30}}),
    ("React", {"user_id": "reader", "post_id": "own"}),
    _post("log", "phoenix", text="Risen", source_version=22),
    _post("log", "late", source_version=70),
    ("ImportRecords", {"records": {"follows": [{"user_id": "fay", "target_id": "archive"}]}}),
    ("ImportRecords", {"records": {"posts": [_post("archive", "old", **_at(9))[1]]}}),
    ("ImportRecords", {"records": {"reactions": [{"user_id": "fay", "post_id": "old"}]}}),
]

# Each was read after SETTLED, for its tokens.
FIRST_PAGES = {
    "home": ("GetHomeFeed", _ANN | {"page_size": 2}),
    "ranked": ("GetHomeFeed", _ANN | {"page_size": 1, "order": "FEED_ORDER_RANKED"}),
    "profile": ("GetProfileFeed", _POST | {"page_size": 1}),
    "replies": ("ListReplies", {"post_id": "own", "page_size": 1}),
    "followers": ("ListFollowers", {"user_id": "star", "page_size": 1}),
}


def _give_request_ids(writes):
    for number, (method, fields) in enumerate(writes):
        if method not in ("ImportRecords", "RecordImpressions") and "source_version" not in fields:
            fields["request_id"] = str(number)


WRITES = SETTLED + HALF_DONE + PENDING
_give_request_ids(WRITES)
