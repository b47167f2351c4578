"""An account, for a terminal.

bakery is public
  {"name": "The bakery"}
= 2 followers, 1 follow, 14 posts; you follow it
"""

from fanfold.v1.feed_pb2 import FOLLOW_STATE_FOLLOWING, FOLLOW_STATE_REQUESTED, User
from fanfold_server.cli.render import counted, say, say_payload

_FOLLOWING = {
    FOLLOW_STATE_FOLLOWING: "; you follow it",
    FOLLOW_STATE_REQUESTED: "; you have asked to follow it",
}


def state_of(user: User) -> str:
    if user.deleted:
        return f"{user.user_id} is deleted, and {'erased' if user.erased else 'being erased'}"
    return f"{user.user_id} is {'private' if user.private else 'public'}"


def print_account(user: User) -> None:
    say(state_of(user))
    say_payload(user.payload)
    if user.HasField("counts") and not user.deleted:
        totals = (
            counted(user.counts.followers, "follower"),
            counted(user.counts.follows, "follow"),
            counted(user.counts.posts, "post"),
        )
        say(f"= {', '.join(totals)}{_FOLLOWING.get(user.following, '')}")
