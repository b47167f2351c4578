"""Clients keep their tokens across an upgrade. These were made by the first release's own code."""

from dataclasses import replace

import pytest
from fanfold_hotpath.cursors import PageCursor, RankedCursor, RefreshCursor

from fanfold_server.infra.positions import TOP
from fanfold_server.posts.model import Content, Link, Post
from tests.hotpath.reading import SIGNER, Reading
from tests.hotpath.world import START, World
from tests.support.site import ids

REFRESH = "ARAAAAAAAAAAKAAAAAAAAAABHAAAAAAAAAAwAAAAAAAAACAAAAAAAAAA0RRzoacBm1Hl9yM9LpreMw"
PAGE = (
    "AQAAAAAAAAALAAAAAAAAAAcAAAAAAAAABwAAAAIAAAAAAAAAAAAAAAAAAAAAAAAACwAAAAAAAAAAAG48KlAHGNmAAnAW"
    "zz_ejCU"
)
LATE_SOURCES = (
    "AQAAAAAAAAADAAAAAAAAAAcAAAAAAAAACQAAAAIxMjM0NTY3OAEBAAIAAAAEAAAABhAAAAAAAAAAKAAAAAAAAAABHAAA"
    "AAAAAAAwAAAAAAAAACAAAAAAAAAAsPsP2-U5jN_yFWRCd5hYKQ"
)
LATE_TIMELINE = (
    "AQAAAAAAAAALf_________9__________wAAAABhYmNkZWZnaAEBAAAAAAAAAAAAAAAAAAAAAAAAAAGP32okICzhbdeq"
    "YpY8duY"
)
RANKED = (
    "ATEyMzQ1Njc4ABQB9AYAAgAAAAAAAAAJAAAAAAAAAAgAAAAAAAAAA3__________f_________8AAAAAAAAAAAAAAAAA"
    "AAAAAAAAAAAAAAEAAAAAAAAAAACTP5prE30EH8pNE_ocD0sf"
)
EXPLAINED = (
    "AWFiY2RlZmdoAAIAKAAAAAAAAAAAAAADAAAAAAAAAAUAAAAAAAAABQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAQAAAAAA"
    "AAAAAL3SrfO_cutmLsRMOVdjW_o"
)
# Both go on from just above the position START.
PROFILE = "ARi8_laAAAABTyMCIaTrbQmia2DjHFueig"
REPLIES = "ARi8_laAAAABpfDv6z7tT68KE_BO6jdfwg"


def cursor(kind, **fields):
    made = kind()
    for name, value in fields.items():
        setattr(made, name, value)
    return made


def fields_of(value):
    if not isinstance(value, RefreshCursor | PageCursor | RankedCursor):
        return value
    names = set(dir(value)) - {"encode", "decode"}
    return {name: fields_of(getattr(value, name)) for name in names if not name.startswith("_")}


def page(refresh_watermark, **fields):
    return cursor(PageCursor, refresh=cursor(RefreshCursor, watermark=refresh_watermark), **fields)


SEEN = cursor(
    RefreshCursor,
    watermark=1 << 60,
    forgotten=5 << 59,
    delivered=[3 << 60, 2 << 60],
    reposted=[7 << 58],
)
CURSORS = {
    "refresh": (REFRESH, ("mark", "reader"), SEEN),
    "page": (
        PAGE,
        ("scroll", "reader", ""),
        page(11, watermark=11, below=7, late_below=7, pull_set_size=2),
    ),
    "late sources": (
        LATE_SOURCES,
        ("scroll", "reader", REFRESH),
        cursor(
            PageCursor,
            refresh=SEEN,
            watermark=3,
            below=7,
            late_below=9,
            pull_set_size=2,
            nonce=b"12345678",
            timeline_is_late=True,
            named=[4, 6],
        ),
    ),
    "late timeline": (
        LATE_TIMELINE,
        ("scroll", "reader", ""),
        page(0, watermark=11, below=TOP, nonce=b"abcdefgh", timeline_is_late=True, named=[]),
    ),
    "ranked": (
        RANKED,
        ("ranked", "reader", ""),
        cursor(
            RankedCursor,
            by_age=page(1, watermark=3),
            name=b"12345678",
            given=20,
            length=500,
            trouble=6,
            taken_early=[9, 8],
        ),
    ),
    "explained": (
        EXPLAINED,
        ("explained", "reader", ""),
        cursor(
            RankedCursor,
            by_age=page(1, watermark=3, below=5, late_below=5),
            name=b"abcdefgh",
            given=2,
            length=40,
        ),
    ),
}


@pytest.mark.parametrize("kind", CURSORS)
def test_a_released_token_is_read_and_written_the_same(kind):
    token, context, expected = CURSORS[kind]

    found = type(expected)().decode(SIGNER.verify("", token, *context))

    assert fields_of(found) == fields_of(expected) != {}
    assert SIGNER.sign(expected.encode(), *context) == token


def test_a_home_feed_takes_the_released_tokens_of_its_kind():
    world = World(0)
    world.celebrities = {4, 6}
    reading = Reading(world)
    reads = [
        reading.home("reader", refresh_token=REFRESH),
        reading.home("reader", PAGE),
        reading.home("reader", LATE_SOURCES, REFRESH),
        reading.home("reader", LATE_TIMELINE),
        reading.ranked("reader", RANKED),
        reading.explained("reader", EXPLAINED),
    ]

    assert [read.error for read in reading.finish(reads)] == [None] * len(reads)


@pytest.mark.parametrize(
    ("kind", "name", "token"), [("profile", "user-2", PROFILE), ("replies", "post-0", REPLIES)]
)
def test_a_list_of_posts_writes_and_reads_the_released_token(kind, name, token):
    world = World(0)
    world.deleted = world.just_deleted = world.private = world.blocks = world.mutes = set()
    world.new_privacy = {}
    post = Post(START, "post-1", 2, "user-2", Content("older"), False)
    reply = replace(post, reply_to=Link(START - 1, "post-0", 3))
    world.posts = {
        START - 1: Post(START - 1, "post-0", 3, "user-3", Content("parent"), False),
        START: reply,
        START + 9: replace(reply, position=START + 9, post_id="post-2"),
    }
    reading = Reading(world)
    reading.size, reading.values.cap = 1, 800
    read = getattr(reading, kind)

    assert reading.reply(read("user-1", name)).next_page_token == token
    assert ids(reading.reply(read("user-1", name, token))) == ["post-1"]
