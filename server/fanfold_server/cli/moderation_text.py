"""Moderated accounts and posts, for a terminal.

! the post rye is hidden until 2030-01-02 09:00:00 UTC (set 2030-01-01 09:00:00 UTC): Spam.
! the account bakery is author-only (set 2030-01-01 08:00:00 UTC)
bakery  2030-01-01 07:00:00 UTC  rye
  The post's text.
"""

from fanfold.v1.admin_pb2 import Moderation, ReviewItem
from fanfold.v1.feed_pb2 import MODERATION_STATE_VISIBLE, FeedItem, ModerationState
from fanfold_server.cli.account_text import print_account
from fanfold_server.cli.enum_names import EnumNames
from fanfold_server.cli.feed_text import print_item
from fanfold_server.cli.render import say, utc
from fanfold_server.cli.spans import ending

STATES = EnumNames(ModerationState)


def standing(moderation: Moderation) -> str:
    post_id, user_id = moderation.post_id, moderation.user_id
    subject = f"the post {post_id}" if post_id else f"the account {user_id}"
    line = f"{subject} is {STATES.name(moderation.state).replace('_', '-')}{ending(moderation)}"
    if moderation.HasField("update_time"):
        line += f" (set {utc(moderation.update_time)})"
    return f"{line}: {moderation.reason}" if moderation.reason else line


def print_review(item: ReviewItem) -> None:
    say(f"! {standing(item.moderation)}")
    if item.HasField("post"):
        if item.author_moderation.state > MODERATION_STATE_VISIBLE:
            say(f"! {standing(item.author_moderation)}")
        print_item(FeedItem(post=item.post))
        return
    if item.HasField("user"):
        print_account(item.user)
    else:
        say("It has not been stored yet.")
    say("")
