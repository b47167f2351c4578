"""What a cell can say about its row: who sees it, and whether it counts."""

import re
from enum import StrEnum

from fanfold_server.cli.importing.names import plain_name, plain_names


class Meaning(StrEnum):
    """Each value is the word that `--value` takes for it, or that messages use."""

    LIVE = "live"
    PUBLIC = "public"
    PRIVATE = "private"
    # Two audiences of a post.
    FOLLOWERS = "followers"
    FEEDS = "feeds"
    PENDING = "pending"
    DELETED = "deleted"
    # The same as LIVE, except that it conflicts with a DELETED in another column.
    NOT_DELETED = "not deleted"
    # It was true once, like a follow that was undone. Unlike DELETED, it erases nothing.
    ENDED = "ended"
    HIDDEN = "hidden"
    EXPIRING = "due to expire"
    SKIP = "skip"
    UNKNOWN = "unknown"


HARMLESS = frozenset([Meaning.LIVE, Meaning.PUBLIC, Meaning.NOT_DELETED])


def _table(words: dict[Meaning, str]) -> dict[str, Meaning]:
    return {word: meaning for meaning, listed in words.items() for word in plain_names(listed)}


STATUS_WORDS = _table(
    {
        Meaning.LIVE: "live active ok normal approved accepted confirmed published publish posted "
        "visible enabled valid verified",
        Meaning.PUBLIC: "public everyone everybody anyone all world audience_public "
        "feed_visibility_public",
        Meaning.FOLLOWERS: "followers followers_only only_followers my_followers "
        "audience_followers",
        Meaning.FEEDS: "feeds audience_feeds",
        Meaning.PRIVATE: "private protected locked feed_visibility_private friends friends_only "
        "close_friends all_friends mutuals only_me me self direct dm direct_message unlisted "
        "limited restricted members members_only subscribers subscribers_only secret custom "
        "internal specified confidential",
        Meaning.PENDING: "pending requested request follow_request invited waiting awaiting "
        "unapproved unconfirmed pending_approval awaiting_approval pending_review in_review "
        "under_review draft auto_draft unpublished scheduled future",
        Meaning.DELETED: "deleted soft_deleted",
        Meaning.ENDED: "ended inactive removed rejected declined denied cancelled canceled revoked "
        "expired withdrawn trash trashed discarded unfollowed unblocked unmuted unliked",
        Meaning.HIDDEN: "hidden suspended banned blocked muted disabled deactivated archived spam "
        "flagged silenced shadowbanned quarantined taken_down",
    }
)
MEMBERSHIP_WORDS = STATUS_WORDS | _table(
    {Meaning.LIVE: "member joined", Meaning.ENDED: "left kicked"}
)
# A cell with one of these words stops its row, even if the column's name looks harmless.
ALARMING_WORDS = plain_names(
    "private protected followers_only friends_only close_friends only_me unlisted direct_message "
    "dm members_only pending requested follow_request unapproved draft unpublished deleted "
    "removed rejected hidden suspended banned shadowbanned blocked deactivated spam"
)
ALARMING_IN_MEMBERSHIPS = plain_names("left kicked applicant invited invitee")
ALARMING_IN_POSTS = plain_names("direct friends followers mutuals")
# Other words for followers do not say whose they are, and a group has followers too.
AUTHORS_FOLLOWERS = plain_names("my_followers audience_followers")
# Spreadsheets write these in the user's language, and data frames write 1 as 1.0.
_TRUTHS = {
    **dict.fromkeys(plain_names("true t yes y on wahr vrai verdadero verdadeiro vero"), True),
    **dict.fromkeys(plain_names("false f no n off falsch faux falso"), False),
}
_BIT = re.compile(r"([01])(?:[.,]0+)?")


def truth_of(cell: str) -> bool | None:
    if bit := _BIT.fullmatch(cell):
        return bit[1] == "1"
    return _TRUTHS.get(plain_name(cell)) if cell.isalpha() else None


def keyword(cell: str) -> str:
    """Normalises a word's case and separators. Other marks are kept, as in `!public` and `-1`."""
    return plain_name(cell) if re.fullmatch(r"[^\W\d_][\w -]*\.?", cell) else cell.casefold()
