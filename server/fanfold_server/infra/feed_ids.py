"""A named feed has an account, as a user does. This converts between the two IDs."""

import regex

from fanfold_hotpath.keywords import fold
from fanfold_server.infra.limits import MAX_ID_BYTES

# It makes the account's ID too long for any call to name as a user's. It is stored.
_PREFIX = "feed".ljust(MAX_ID_BYTES, ":")
# Such as a soft hyphen, or the mark that draws ❤ as an emoji.
_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")


def account_of(feed_id: str) -> str:
    return _PREFIX + feed_id


def feed_of(account_id: str) -> str:
    """Empty for a user's account."""
    return account_id[len(_PREFIX) :] if account_id.startswith(_PREFIX) else ""


def is_topic(feed_id: str) -> bool:
    return feed_id.startswith("#")


def canonical(feed_id: str) -> str:
    return fold(_INVISIBLE.sub("", feed_id)) if is_topic(feed_id) else feed_id
