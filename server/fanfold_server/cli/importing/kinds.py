"""The kinds of record, and the names that their columns go by."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from fanfold_server.cli.importing.names import plain_names

_CREATED = (
    "created_at created creation_time creation_date created_on created_time created_date "
    "date_created inserted_at timestamp time date"
)
_USER = "user_id user account_id actor actor_id"
_POST = "post photo_id tweet_id toot_id status_id"
_EXPIRES = (
    "expires_at expires expire_at expires_on expire_date expired_at expiry expiry_time expiry_date "
    "expiration expiration_time expiration_date"
)


# Compared by identity, so that a kind can key a cache.
@dataclass(frozen=True, eq=False)
class Kind:
    # The name of its field in `Records`.
    name: str
    # Each field that a cell fills, and the other names that it goes by.
    aliases: Mapping[str, str] = field(default_factory=dict)
    required: tuple[str, ...] = ()
    batch_rows: int = 20_000
    # What messages call the two users of a pair.
    roles: tuple[str, str] = ("user", "target")
    # The field that names the user whom the record belongs to.
    owner: str = "user_id"

    @property
    def noun(self) -> str:
        return self.name.removesuffix("s").replace("_", " ")

    @property
    def command(self) -> str:
        return self.name.replace("_", "-")

    @cached_property
    def is_pair(self) -> bool:
        return "target_id" in self.aliases

    @cached_property
    def fields(self) -> dict[str, str]:
        """Maps the plain name of each known column to the field that it fills."""
        return {
            name: field
            for field, others in self.aliases.items()
            for name in plain_names(f"{field} {others}")
        }


_PAIR = "user_id", "target_id"
_HIDE = {"user_id": "", "target_id": ""}
# Either stands in place of the target.
_OF_A_FEED = {"feed_id": "", "hashtag": ""}

USERS = Kind(
    "users",
    {"user_id": "id id_str uuid user account_id", "payload": ""},
    ("user_id",),
    batch_rows=5_000,
)
FEEDS = Kind(
    "feeds",
    {
        "feed_id": "id id_str uuid group_id community_id list_id collection_id",
        "owner_id": f"owner {_USER} creator creator_id created_by author_id",
        "kind": "type feed_kind feed_type",
        "post_policy": "posting_policy who_can_post",
        "payload": "",
        "create_time": _CREATED,
        "awaited": "",
    },
    ("feed_id",),
    batch_rows=5_000,
    owner="owner_id",
)
FOLLOWS = Kind(
    "follows",
    {
        **_HIDE,
        **_OF_A_FEED,
        "create_time": f"{_CREATED} followed_at since",
        "hide_reposts": "hide_reblogs hide_boosts hide_retweets",
        "show_reposts": "show_reblogs show_boosts show_retweets",
        "affinity": "",
        "close_friend": "is_close_friend close_friends",
        "earned_affinity": "",
    },
    _PAIR,
    roles=("follower", "followee"),
)
# The names and words of a follow whose target is a feed. Beside two users, `joined_at` or `left` is
# about something else. It is only for reading columns: the record's kind is still FOLLOWS.
MEMBERSHIPS = replace(
    FOLLOWS,
    aliases={**FOLLOWS.aliases, "create_time": f"{FOLLOWS.aliases['create_time']} joined_at"},
)
BLOCKS = Kind("blocks", {**_HIDE, "create_time": f"{_CREATED} blocked_at"}, _PAIR)
_MUTE_TIMES = {"create_time": f"{_CREATED} muted_at", "expire_time": ""}
MUTES = Kind("mutes", {**_HIDE, **_OF_A_FEED, **_MUTE_TIMES}, _PAIR)
MUTED_KEYWORDS = Kind(
    "muted_keywords",
    {"user_id": _USER, "keyword": "word phrase term muted_keyword muted_word", **_MUTE_TIMES},
    ("user_id", "keyword"),
)
_EXPORTED = {"source_version": "", "from_live_write": ""}
MODERATIONS = Kind(
    "moderations",
    {
        "user_id": "user account_id",
        "post_id": _POST,
        "state": "moderation_state moderation status",
        "reason": "",
        "update_time": "updated_at moderated_at created_at",
        "expire_time": f"{_EXPIRES} until suspended_until banned_until",
        **_EXPORTED,
    },
    ("state",),
    batch_rows=5_000,
)
REPLY_HIDES = Kind(
    "reply_hides",
    {
        "post_id": "reply_id comment_id",
        "hidden": "is_hidden",
        "update_time": "updated_at",
        **_EXPORTED,
    },
    ("post_id", "hidden"),
    batch_rows=5_000,
)
POSTS = Kind(
    "posts",
    {
        "post_id": "id id_str uuid tweet_id toot_id status_id comment_id",
        "author_id": f"author {_USER} owner_id creator_id created_by",
        # Ahead of the cells that may be bad, since an expired post is deleted even so.
        "expire_time": f"{_EXPIRES} disappears_at",
        "text": "body caption content message full_text comment",
        "create_time": f"{_CREATED} posted_at published_at",
        "reply_to_post_id": "reply_to reply_to_id in_reply_to in_reply_to_id parent_id parent "
        "parent_post_id parent_comment_id in_reply_to_post_id in_reply_to_status_id "
        "in_reply_to_status_id_str in_reply_to_tweet_id",
        "comment_on": "",
        "repost_of_post_id": "repost_of repost_of_id reblog_of reblog_of_id retweet_of "
        "retweet_of_id retweeted_status_id quote_of quote_of_id quoted_post_id quoted_status_id "
        "quoted_status_id_str",
        "feed_ids": "feed_id feeds feed group_ids group_id groups group community_id community",
        "hashtags": "hashtag topics",
        "labels": "label",
        "mentioned_user_ids": "mentions mention_ids mentioned_ids mentioned_users user_mentions",
        "payload": "",
        "attachments": "",
        "attachment_url": "image_url photo_url media_url",
        "attachment_type": "mime_type",
        "attachment_width": "width",
        "attachment_height": "height",
        "attachment_alt_text": "alt_text alt",
        "edit_time": "edited_at",
        "sequence": "",
        "restorable": "",
        "was_repost": "",
        "in_doubt": "",
        "author_only": "",
    },
    ("post_id", "author_id", "create_time"),
    batch_rows=5_000,
    owner="author_id",
)
FEED_ITEMS = Kind(
    "feed_items",
    {
        "feed_id": "feed list_id list collection_id collection",
        "post_id": _POST,
        "author_id": "author member_id member user_id user account_id",
        "create_time": f"{_CREATED} added_at saved_at bookmarked_at pinned_at",
        "sequence": "",
    },
    ("feed_id",),
)
REACTIONS = Kind(
    "reactions",
    {
        "user_id": _USER,
        "post_id": _POST,
        "kind": "reaction reaction_type type",
        "create_time": f"{_CREATED} liked_at",
    },
    ("user_id", "post_id"),
)
# In the order in which to import them.
KINDS = (
    *(USERS, FEEDS, FOLLOWS, BLOCKS, MUTES, MUTED_KEYWORDS),
    *(MODERATIONS, REPLY_HIDES, POSTS, FEED_ITEMS, REACTIONS),
)
# Only an export writes these, and its lines are protobuf's JSON.
EXPORT_ONLY_KINDS = (
    Kind("features", batch_rows=5_000),
    Kind("seen_posts", batch_rows=5_000),
    Kind("versions", batch_rows=5_000),
    Kind("deferred_writes", batch_rows=500),
)


def vocabulary_of(kind: Kind, *, of_feeds: bool) -> Kind:
    """The kind whose names and words apply to a row. `of_feeds` says that its target is a feed."""
    return MEMBERSHIPS if kind is FOLLOWS and of_feeds else kind
