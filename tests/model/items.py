"""Judges what one item says, whichever RPC gave it."""

from fanfold.v1.feed_pb2 import Audience


def check_item(item, post, reader, may, must, world, reached, named=()):
    check_post(item.post, post, world, reached)
    check_original(item, post, reader, may, must, world, reached, named)
    _check_quoted(item, post, reader, may, must, world, reached)
    reached["moderated posts shown to their authors"] += world.is_moderated(post)

    # A deleted user's reactions count until they are erased, but are no longer shown to them.
    kind = "" if world.is_deleted(reader) else world.reactions.get((reader, post.subject), "")
    assert item.reaction == kind, f"G5: {reader}'s reaction to {post} is not {item.reaction!r}"
    counts = (item.original if post.is_repost else item.post).counts
    assert not kind or counts.reactions_by_kind.get(kind), f"G5: {post} counts no {kind}"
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


def _check_quoted(item, post, reader, may, must, world, reached):
    quoted = post.original.original if post.is_repost else None
    if item.HasField("quoted"):
        assert quoted, f"G4: {post} came with a quoted post"
        assert may.shows_quoted(quoted), f"G4: {reader} was shown {quoted}, which is hidden"
        check_post(item.quoted, quoted, world, reached)
        reached["reposts of quotes with the quoted post"] += 1
    elif quoted:
        # A filter may leave it out for its labels.
        is_owed = must.shows_quoted(quoted) and not quoted.content.labels
        assert not is_owed, f"G2: {reader} was given {post} without the quoted post"


def check_counts(counts, post, world):
    told = counts.replies, counts.reposts, counts.quotes, dict(counts.reactions_by_kind)
    expected = world.counts_of(post)
    assert told == expected, f"G2: the counts of {post} are {told}, not {expected}"
    assert counts.reactions == expected[-1].total()


def check_post(message, post, world, reached):
    links = [link.post_id if link else "" for link in (post.parent, post.original)]
    assert (message.post_id, message.author_id) == (post.post_id, post.author)
    assert [message.reply_to_post_id, message.repost_of_post_id] == links
    assert message.text == post.text, f"G4: {post} says {message.text!r}, not {post.text!r}"
    assert message.HasField("edit_time") == bool(post.edits)
    assert (message.expire_time.ToMilliseconds(), message.deleted) == (post.expire_ms, False)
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
        check_counts(message.counts, post, world)
        reached["settled counts above 0"] += message.counts.ByteSize() > 0
