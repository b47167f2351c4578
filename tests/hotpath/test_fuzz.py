"""No bytes from Redis or from a client crash the builder, or make a reply that does not parse.

FUZZ_SCALE multiplies the number of cases.
"""

import os
from random import Random

import pytest
from fanfold_hotpath.cursors import PageCursor, RankedCursor, RefreshCursor
from hypothesis import given
from hypothesis import strategies as st

from fanfold_hotpath import need
from fanfold_hotpath.home import NewPostsRead
from fanfold_hotpath.named import PostRead
from fanfold_hotpath.need import Unreadable
from fanfold_hotpath.popular import checked_ranking
from fanfold_hotpath.reactions import search
from fanfold_hotpath.segments import Source, packed_timeline, zset_timeline
from fanfold_hotpath.tokens import ForgedToken, Signer
from fanfold_hotpath.users import UsersRead
from fanfold_hotpath.viewer_record import ViewerRecord
from fanfold_hotpath.walks import ThreadCursor, Walk
from fanfold_server.accounts import cache as cached_users
from fanfold_server.accounts.profiles import Profile
from fanfold_server.events.types import Group
from fanfold_server.events.users import Account
from fanfold_server.feeds.ranking import signals
from fanfold_server.feeds.ranking.features import ReaderFeatures
from fanfold_server.graph import viewer_records as viewers
from fanfold_server.graph.model import Following
from fanfold_server.infra.positions import TOP
from fanfold_server.named_feeds import cache as feed_records
from fanfold_server.posts import encoding as cached_posts
from fanfold_server.posts.model import Audience, Content, Link, Post, Readers
from fanfold_server.reactions import encoding as reaction_lists
from fanfold_server.timelines.segments import pack_segment
from tests.hotpath.reading import EVERY_INCLUDE, SIGNER, Reading, reply_of
from tests.hotpath.values import WEIGHTS, as_members, as_packed, decode_post, pack_walk
from tests.hotpath.world import NOW_MS, START, USERS, examples, name_of, worlds

SCALE = int(os.environ.get("FUZZ_SCALE", "1"))

SEGMENT = pack_segment([(START + 9, 3, 1), (START + 5, 4, 6), (START, 3, 0)], START)
FOLLOWING = Following(1, [2, 3, 5], [2], 1, [4], [8, 13], requested=[7, 9])
QUOTE = Post(
    *(START, "quote", 3, "author", Content("wörds"), False),
    repost_of=Link(START - 1, "original", 4),
    root_author=5,
    readers=Readers(Audience.FEEDS, [Group(9, "club", 2, False)], [6]),
    thread_readers=Readers(Audience.FOLLOWERS),
    arrival=START + 1,
    counts={"reply": 2},
    features={"length": 5},
)
TIMED_REPLY = Post(
    *(START, "reply", 3, "author", Content("words"), False),
    reply_to=Link(START - 1, "parent", 4),
    root=START - 2,
    expire_ms=NOW_MS,
    moderation=NOW_MS << 2 | 2,
    author_moderation=NOW_MS << 2 | 3,
    is_hidden_reply=True,
)
USER = Profile(Account(3, "ada", True, False, False), b"name", (1, 2, 3), NOW_MS << 2 | 3)
WALK = pack_walk([(START, 1, 1), (START + 2, 2, 2), (START + 1, 1, 0)], is_whole=True)
# Each decoder, a value of its kind, and the lengths at which a cut leaves another such value.
DECODERS = {
    "segment": (lambda it: Source(need.OUTBOX, 3, it), SEGMENT, [8, 24, 40]),
    "packed timeline": (lambda it: packed_timeline("", it, True), as_packed(SEGMENT), [61, 77]),
    # The head of a value is cut on purpose, and says how far down it knows.
    "packed head": (
        lambda it: packed_timeline("", it, False),
        as_packed(SEGMENT),
        [29, *range(45, 93)],
    ),
    "zset timeline": (
        lambda it: zset_timeline("", as_members(it), True),
        b"\xff" + SEGMENT,
        [9, 25, 41],
    ),
    "viewer": (lambda it: ViewerRecord("", it), viewers.encode(FOLLOWING, None), [61, 65]),
    "viewer with keywords": (
        lambda it: ViewerRecord("", it),
        viewers.encode(Following(1, [], [], 0, no_reposts=[2], keywords=["a b", "c"]), None),
        [],
    ),
    "popular ranking": (checked_ranking, SEGMENT[8:], [0, 16, 32]),
    "feed record": (lambda it: feed_records.decode("club", it), bytes([1, 1, *[7] * 8]), []),
    "viewer with a filter": (
        lambda it: ViewerRecord("", it).may_follow(3),
        viewers.encode(FOLLOWING, 0.01),
        [],
    ),
    # No bytes are a tombstone.
    "post": (lambda it: decode_post(START, it), cached_posts.encode(QUOTE), [0]),
    "timed reply": (lambda it: decode_post(START, it), cached_posts.encode(TIMED_REPLY), [0]),
    # No bytes are a deleted user.
    "user": (lambda it: cached_users.decode("ada", it), cached_users.encode(USER), [0, 18, 24]),
    "thread": (lambda it: Walk(it).as_head(), WALK, [8, 24, 40]),
    "reactions": (
        lambda it: search(it, [90, 7]),
        reaction_lists.encode([(90, "like"), (8, "❤️")], 5),
        range(9, 21),
    ),
    "signals": (
        lambda it: signals.Signals(it, WEIGHTS).scorer.points(START, 3, START, b""),
        signals.encode(ReaderFeatures(1, [(3, 1.5, True)], START.to_bytes(8), {"age": 30})),
        [32],
    ),
    "refresh cursor": (lambda it: RefreshCursor().decode(it), RefreshCursor().encode(), []),
    "page cursor": (lambda it: PageCursor().decode(it), PageCursor().encode(), []),
    "ranked cursor": (lambda it: RankedCursor().decode(it), RankedCursor().encode(), []),
    # It has one fork.
    "thread cursor": (
        lambda it: ThreadCursor().decode(it),
        ThreadCursor().encode() + START.to_bytes(8) + (1).to_bytes(4),
        [18],
    ),
}
_EDGES = [
    number.to_bytes(size)
    for size in (1, 2, 4, 8)
    for number in (0, 1, 2 ** (8 * size - 1) - 1, 2 ** (8 * size - 1), 2 ** (8 * size) - 1)
]


def mutated(value, chance):
    at, other = chance.randint(0, len(value)), chance.randint(0, len(value))
    new = chance.choice([chance.choice(_EDGES), chance.randbytes(1), value[other : other + 8]])
    flipped = bytes(byte ^ 1 << chance.randrange(8) for byte in value[at : at + 1])
    result = chance.choice(
        [
            value[:at],
            value[:at] + value[other:],
            value[:at] + new + value[at:],
            chance.randbytes(at),
            *[value[:at] + flipped + value[at + 1 :]] * 3,
            *[value[:at] + new + value[at + len(new) :]] * 3,
        ]
    )
    return mutated(result, chance) if chance.random() < 0.3 else result


def is_accepted(decode, value):
    try:
        decode(value)
    except ValueError:
        return False
    return True


@pytest.mark.parametrize("kind", DECODERS)
def test_a_truncated_value_is_refused_unless_it_is_another_of_its_kind(kind):
    decode, value, well_formed = DECODERS[kind]

    accepted = [size for size in range(len(value) + 1) if is_accepted(decode, value[:size])]

    assert accepted == [*well_formed, len(value)]


@pytest.mark.parametrize("kind", DECODERS)
def test_any_bytes_are_decoded_or_are_a_value_error(kind):
    (decode, value, _), chance = DECODERS[kind], Random(0)

    outcomes = {is_accepted(decode, mutated(value, chance)) for _ in range(2_000 * SCALE)}

    assert outcomes == {True, False}


@examples(150 * SCALE)
@given(worlds, st.sampled_from([1, 30]), st.sampled_from([0.1, 0.9]))
def test_whatever_decodes_makes_replies_that_parse(world, max_outboxes, share):
    reading, reader, chance = Reading(world, max_outboxes), name_of(world.reader), world.chance
    reading.values.damage = lambda it: mutated(it, chance) if chance.random() < share else it
    reading.size, reading.include = max(reading.size, 3), chance.choice([0, EVERY_INCLUDE])

    for kind in (reading.home, reading.explained):
        pages = reading.pages(kind, reader)
        assert all(len(page.items) <= reading.size for page in pages)
    reading.reply(NewPostsRead(reader, 100, "", pages[0].refresh_token))
    for post in world.newest_first()[-4:]:
        reading.pages(reading.profile, reader, post.author_id)
        reading.pages(reading.replies, reader, post.post_id)
        reading.reply(PostRead(reader, post.post_id))
        for focus in [post, *world.above(post)[-1:]]:
            reading.pages(reading.thread, reader, focus.post_id)
    reading.reply(UsersRead(reader, map(name_of, USERS)))


def reads_with(reading, reader):
    """By the context that a token is signed for: what makes the reads that take it."""
    return {
        ("mark", reader): lambda token: [
            reading.home(reader, refresh_token=token),
            reading.explained(reader, refresh_token=token),
            NewPostsRead(reader, 100, "", token),
        ],
        ("scroll", reader, ""): lambda token: [reading.home(reader, token)],
        ("ranked", reader, ""): lambda token: [reading.ranked(reader, token)],
        ("explained", reader, ""): lambda token: [reading.explained(reader, token)],
        ("profile", reader, reader): lambda token: [reading.profile(reader, reader, token)],
        ("replies", reader, "post-0"): lambda token: [reading.replies(reader, "post-0", token)],
        ("thread", reader, "post-0"): lambda token: [reading.thread(reader, "post-0", token)],
    }


def nearly_a_token(payload):
    return Signer(b"another key").sign(payload, "mark", "user-1")


@examples(60 * SCALE)
@given(worlds, st.text(min_size=1) | st.binary().map(nearly_a_token))
def test_a_string_that_was_not_signed_is_a_forged_token_to_every_read(world, token):
    reading = Reading(world)
    reads = [it for make in reads_with(reading, "user-1").values() for it in make(token)]

    assert {type(read.error) for read in reading.finish(reads)} == {ForgedToken}


@examples(40 * SCALE)
@given(worlds, st.sampled_from([1, 30]))
def test_any_payload_that_is_signed_gives_a_reply_or_is_refused(world, max_outboxes):
    reading, reader = Reading(world, max_outboxes), name_of(world.reader)
    reading.size, reading.cluster.watermark, replied = 2, START, 0

    for context, make in reads_with(reading, reader).items():
        first = reading.reply(make("")[0])
        token = first and (first.refresh_token if context[0] == "mark" else first.next_page_token)
        payload = SIGNER.verify("", token, *context) if token else TOP.to_bytes(8)
        payloads = [mutated(payload, world.chance) for _ in range(12)]
        if token and context[0] == "thread":
            # Its cursor is encrypted, so none of those gets as far as being decoded.
            cursor = SIGNER.cipher.decrypt(payload, None)
            cursors = filter(None, (mutated(cursor, world.chance) for _ in range(12)))
            payloads += [SIGNER.cipher.encrypt(it, None) for it in cursors]
        tokens = [SIGNER.sign(it, *context) for it in payloads]
        for read in reading.finish([read for token in tokens for read in make(token)]):
            if not isinstance(read.error, ForgedToken | Unreadable):
                replied += reply_of(read) is not None

    assert replied
