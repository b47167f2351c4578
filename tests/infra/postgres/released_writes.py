"""The writes that made schema3.sql, on release 0.1.0, where two followers made a celebrity."""

_POST = {"author_id": "bakery"}
_ANN, _BOB = {"user_id": "ann"}, {"user_id": "bob"}
_PHOTO = {"url": "https://cdn.example/rye.jpg", "content_type": "image/jpeg"}

# Their jobs were done.
SETTLED = [
    ("Follow", _ANN | {"target_id": "bakery"}),
    ("Follow", _ANN | {"target_id": "star"}),
    ("Follow", _BOB | {"target_id": "star"}),
    ("UpdateFollow", _ANN | {"target_id": "bakery", "affinity": 3, "close_friend": True}),
    ("UpdateUser", {"user_id": "diary", "private": True}),
    ("Follow", _BOB | {"target_id": "diary"}),
    ("CreatePost", _POST | {"post_id": "rye", "text": "Rye", "attachments": [_PHOTO]}),
    ("CreatePost", {"author_id": "star", "post_id": "tour", "text": "Tour", "payload": b"\x01"}),
    ("CreatePost", {"author_id": "diary", "post_id": "secret", "text": "Secret"}),
    ("CreatePost", _POST | {"post_id": "typo", "text": "Tpyo"}),
    ("React", _ANN | {"post_id": "rye"}),
    ("Mute", _BOB | {"target_id": "bakery"}),
    ("CreatePost", {"author_id": "leaver", "post_id": "farewell", "text": "Farewell"}),
    ("SetFeatures", {"user_id": "bakery", "post_id": "rye", "features": {"quality": 0.5}}),
]
# No worker ran any more.
PENDING = [
    ("CreatePost", _POST | {"post_id": "spelt", "text": "Spelt"}),
    ("CreatePost", _POST | {"text": "Unnamed", "reply_to_post_id": "rye"}),
    ("CreatePost", {"author_id": "bob", "post_id": "again", "repost_of_post_id": "tour"}),
    ("EditPost", _POST | {"post_id": "rye", "text": "Dark rye"}),
    ("DeletePost", _POST | {"post_id": "typo"}),
    ("React", _BOB | {"post_id": "tour", "kind": "wow"}),
    ("Follow", {"user_id": "cat", "target_id": "bakery"}),
    ("Unfollow", {"user_id": "cat", "target_id": "bakery"}),
    ("Block", {"user_id": "star", "target_id": "cat"}),
    ("DeleteUser", {"user_id": "leaver"}),
]
# Each was sent with its place in this list as its request ID.
WRITES = SETTLED + PENDING
