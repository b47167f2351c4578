"""The kinds of record, and the names that their columns go by."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

_CREATED = "created_at created creation_time created_on inserted_at timestamp time date"
_DELETED = "is_deleted deleted_at"


def plain_name(name: str) -> str:
    return re.sub(r"[\s_.:-]", "", name.lower())


# Compared by identity, so that a kind can key a cache.
@dataclass(frozen=True, eq=False)
class Kind:
    # That of its command, and of its field in `Records`.
    name: str
    # Each field, and the other names that it goes by.
    aliases: Mapping[str, str]
    required: tuple[str, ...]
    batch_rows: int = 20_000
    # What messages call the two users of a pair.
    roles: tuple[str, str] = ("user", "target")

    @property
    def noun(self) -> str:
        return self.name.removesuffix("s")

    @property
    def is_pair(self) -> bool:
        return "target_id" in self.aliases

    @cached_property
    def _spellings(self) -> dict[str, set[str]]:
        return {field: set(map(plain_name, it.split())) for field, it in self.aliases.items()}

    def knows(self, name: str) -> bool:
        return bool(self.columns([name]))

    def columns(self, names: Sequence[str], *, skip_ties: bool = False) -> dict[str, int]:
        """Each field's column. Its own name wins over another; a tie is a ValueError."""
        plain, found = [plain_name(name) for name in names], {}
        for field, spellings in self._spellings.items():
            own = [at for at, name in enumerate(plain) if name == plain_name(field)]
            matches = own or [at for at, name in enumerate(plain) if name in spellings]
            if len(matches) > 1 and not skip_ties:
                first, second = (names[at] for at in matches[:2])
                raise ValueError(f"both {first} and {second} may be the {field}")
            if len(matches) == 1:
                found[field] = matches[0]
        return found


_PAIR = "user_id", "target_id"
_HIDE = {"user_id": "", "target_id": "", "create_time": _CREATED}

USERS = Kind(
    "users",
    {"user_id": "id uuid user account_id", "private": "is_private protected", "deleted": _DELETED},
    ("user_id",),
    batch_rows=5_000,
)
FOLLOWS = Kind(
    "follows",
    {
        **_HIDE,
        "create_time": f"{_CREATED} followed_at since",
        "affinity": "",
        "close_friend": "is_close_friend close_friends",
        "earned_affinity": "",
        "requested": "pending is_pending",
    },
    _PAIR,
    roles=("follower", "followee"),
)
BLOCKS = Kind("blocks", {**_HIDE, "create_time": f"{_CREATED} blocked_at"}, _PAIR)
MUTES = Kind("mutes", {**_HIDE, "create_time": f"{_CREATED} muted_at"}, _PAIR)
POSTS = Kind(
    "posts",
    {
        "post_id": "id uuid",
        "author_id": "author user_id user owner_id account_id",
        "text": "body caption content message",
        "create_time": f"{_CREATED} posted_at published_at",
        "reply_to_post_id": "reply_to reply_to_id in_reply_to in_reply_to_id parent_id",
        "repost_of_post_id": "repost_of repost_of_id",
        "payload": "",
        "attachments": "",
        "attachment_url": "image_url photo_url media_url",
        "attachment_type": "mime_type",
        "attachment_width": "width",
        "attachment_height": "height",
        "attachment_alt_text": "alt_text alt",
        "edit_time": "edited_at",
        "deleted": _DELETED,
        "sequence": "",
    },
    ("post_id", "author_id", "create_time"),
    batch_rows=5_000,
)
REACTIONS = Kind(
    "reactions",
    {
        "user_id": "user account_id",
        "post_id": "post photo_id",
        "kind": "reaction type",
        "create_time": f"{_CREATED} liked_at",
    },
    ("user_id", "post_id"),
)
# In the order in which to import them.
KINDS = USERS, FOLLOWS, BLOCKS, MUTES, POSTS, REACTIONS
