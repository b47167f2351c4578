"""Judges what a User says, whichever RPC gave it."""

from fanfold.v1.feed_pb2 import FollowState


def check_user(message, user, reader, may, world, reached):
    assert may.finds(user), f"G4: {reader} was given {user}, which is hidden"
    assert message.user_id == user
    assert message.private in may.privacies_of(user), f"G4: {user}'s privacy is out of date"
    if world.is_deleted(user):
        # This server has not polled, and their data goes at some time during their erasure.
        return
    assert message.payload == world.payloads.get(user, b""), f"G4: {user} has {message.payload}"
    reached["users with a payload"] += bool(message.payload)

    state = "UNSPECIFIED" if reader in ("", user) else world.follow_state(reader, user)
    told = FollowState.Name(message.following)
    assert told == f"FOLLOW_STATE_{state}" or world.is_deleted(reader), (
        f"G5: {reader} is {told} of {user}, and not {state}"
    )

    if expected := world.user_counts.get(user):
        counts = message.counts.followers, message.counts.follows, message.counts.posts
        assert counts == expected, f"G2: the counts of {user} are {counts}, not {expected}"
        reached["settled counts of users"] += 1
