"""Tells from columns' names whether a file follows or mutes feeds, and not users."""

import re
import shlex
from collections.abc import Sequence

from fanfold_server.cli.importing import pairs
from fanfold_server.cli.importing.hints import Hints
from fanfold_server.cli.importing.kinds import Kind
from fanfold_server.cli.importing.names import plain_name, plain_names, shown
from fanfold_server.cli.importing.rows import FEED_TARGETS

# A topic is named by its text, and has no ID.
_FEEDS = plain_names("feed group community list collection")
_TOPICS = plain_names("hashtag tag topic")
# A table of members has these IDs too, and none is of an account that the member follows.
_DETAIL = re.compile(
    r"(?:(?:group|community|list)?member(?:ship)?|subscription|role|status|tenant|org|organi[sz]ation"
    r"|workspace|invite|inviter|invitation|owner|.+by|last.+)(?:user)?(?:id|uuid)|.*(?:paid|valid)"
)
_SECOND_USER = re.compile(r"(?:contact|buddy|peer|connection|other|victim)(?:user)?(?:name)?")


class UnclearTarget(ValueError):
    """The rows may follow a feed, or a user who is filed under that feed's name."""


def names_a_feed(kind: Kind, name: str) -> bool:
    is_feed = plain_name(name).removesuffix("id") in _FEEDS or _is_topic(name)
    return is_feed and "feed_id" in kind.aliases


def user_and_feed(kind: Kind, names: Sequence[str], hints: Hints) -> dict[str, int] | None:
    """The columns, by field, of a file whose rows each name a feed and at most one user."""
    feeds = [at for at, name in enumerate(names) if names_a_feed(kind, name)]
    if not feeds:
        return None
    is_chosen = any(it in hints.renames.values() for it in FEED_TARGETS)
    if not is_chosen and _has_two_users(kind, names):
        return None
    if hints.user and pairs.other_user(kind, names):
        return None
    users = pairs.acting_users(kind, names)
    if users is None or len(users) + bool(hints.user) != 1:
        return None
    feeds = [at for at in feeds if plain_name(names[at]).endswith("id")] or feeds
    feed = shown(names[feeds[0]])
    if len(feeds) > 1:
        raise ValueError(f"both {feed} and {shown(names[feeds[1]])} name a feed")
    field = "hashtag" if _is_topic(feed) else "feed_id"
    for name in () if is_chosen else names:
        # In one account's export, `name` may be whom it follows, unless the feed has an ID.
        is_a_name = hints.user and plain_name(name) == "name" and plain_name(feed)[-2:] != "id"
        if is_a_name or _may_be_the_target(kind, name):
            other = shlex.quote(shown(name))
            raise UnclearTarget(
                f"either {other} or {feed} may be what a row {kind.name}; if it is the user, give "
                f"--rename {other}=target_id --ignore {shlex.quote(feed)}, and if it is the feed, "
                f"--ignore {other}"
            )
    return ({"user_id": users[0]} if users else {}) | {field: feeds[0]}


def _is_topic(name: str) -> bool:
    return plain_name(name).removesuffix("name") in _TOPICS


def _has_two_users(kind: Kind, names: Sequence[str]) -> bool:
    pair = pairs.named_pair(kind, names) or pairs.numbered_pair(names)
    return pair is not None and not any(_is_no_target(kind, names[at]) for at in pair)


def _is_no_target(kind: Kind, name: str) -> bool:
    is_detail = _DETAIL.fullmatch(plain_name(name)) and not pairs.names_a_user(name)
    return bool(is_detail) or names_a_feed(kind, name)


def _may_be_the_target(kind: Kind, name: str) -> bool:
    """Whether it may name a second user, as `contact_id` and `user_id_2` may."""
    plain = plain_name(name)
    bare = re.sub(r"\d", "", plain)
    if _is_no_target(kind, bare):
        return False
    is_numbered = bare != plain and (bare == "id" or pairs.names_a_user(bare))
    return is_numbered or pairs.is_another_id(kind, bare) or bool(_SECOND_USER.fullmatch(bare))
