"""Judges what one item says, whichever RPC gave it."""

from fanfold.v1.feed_pb2 import Audience


def check_item(item, post, reader, may, must, world, reached, named=()):
    check_post(item.post, post, world, reached)
    check_original(item, post, reader, may, must, world, reached, named)

    # A deleted user's reactions count until they are erased, but are no longer shown to them.
    kind = "" if world.is_deleted(reader) else world.reactions.get((reader, post.subject), "")
    assert item.reaction == kind, f"G5: {reader}'s reaction to {post} is not {item.reaction!r}"
    reached["own reactions shown"] += bool(kind)


def check_original(item, post, reader, may, must, world, reached, named=()):
    if item.HasField("original"):
        assert post.original, f"G4: {post} came with an original"
        assert may.shows_original_of(post, named), f"G4: {reader} was shown the original of {post}"
        check_post(item.original, post.original, world, reached)
    elif post.original:
        is_owed = post.is_repost or must.shows_original_of(post, named)
        assert not is_owed, f"G2: {reader} was given {post} without its original"
        reached["quotes without their originals"] += 1


def check_post(message, post, world, reached):
    links = [link.post_id if link else "" for link in (post.parent, post.original)]
    assert (message.post_id, message.author_id) == (post.post_id, post.author)
    assert [message.reply_to_post_id, message.repost_of_post_id] == links
    assert message.text == post.text, f"G4: {post} says {message.text!r}, not {post.text!r}"
    assert message.HasField("edit_time") == bool(post.edits)
    reached["edited posts shown"] += bool(post.edits)

    assert Audience.Name(message.audience) == f"AUDIENCE_{post.audience}"
    alt_text = message.attachments[0].alt_text if message.attachments else None
    told = alt_text, tuple(message.labels), tuple(message.mentioned_user_ids)
    assert told == post.content[1:], f"G4: {post} carries {told}, not {post.content}"
    surely, maybe = world.groups_of(post), world.groups_of(post, with_lingering=True)
    feeds = [it for it in message.feed_ids if it in surely or it not in maybe]
    assert feeds == surely, f"G4: {post} says that it is in {message.feed_ids}"
    reached[f"posts shown with the audience {post.audience}"] += 1

    if post.counts_are_due:
        counts, expected = message.counts, world.counts_of(post)
        told = counts.replies, counts.reposts, counts.quotes, dict(counts.reactions_by_kind)
        assert told == expected, f"G2: the counts of {post} are {told}, not {expected}"
        assert counts.reactions == expected[-1].total()
        reached["settled counts above 0"] += any(expected)
