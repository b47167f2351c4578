"""The demo's sample network."""

import asyncio
import os
from collections.abc import Iterator
from contextlib import contextmanager

from grpc import StatusCode

from fanfold import AsyncClient, FanfoldError
from fanfold.v1.feed_pb2 import FEED_KIND_GROUP
from fanfold_server.cli.feed_text import print_feed
from fanfold_server.cli.render import say

# Low, so that the observatory's posts are pulled and the others' pushed.
CELEBRITY_THRESHOLD = 50

_READER = "reader"
_FOLLOWED = ("bakery", "harbour", "library", "observatory")
_GROUP = "book-club"
_TOPIC = "#nightsky"
_TLS_VARIABLES = ("FANFOLD_USE_TLS", "FANFOLD_SERVER_CA_FILE", "FANFOLD_CLIENT_CERT_FILE")
_SETTLE_POLLS = 100
_SETTLE_POLL_SECONDS = 0.1


async def seed_and_show(address: str, url: str) -> None:
    """Safe to repeat: a second run stores nothing new."""
    async with AsyncClient(address, token="", use_tls=False) as client:
        fans = [(f"stargazer-{number}", "observatory") for number in range(CELEBRITY_THRESHOLD)]
        await client.import_follows([*fans, *((_READER, author) for author in _FOLLOWED)])
        if not (await client.get_profile_feed(_READER)).items:
            await _converse(client)
        await _start_a_group_and_a_topic(client)
        for _ in range(_SETTLE_POLLS):
            if not (await client.get_status()).pending_jobs:
                break
            await asyncio.sleep(_SETTLE_POLL_SECONDS)
        for kind, feed_id in (("private group", _GROUP), ("topic", _TOPIC)):
            # An earlier run's visitor may have left the group, or deleted it.
            with _unless(StatusCode.NOT_FOUND):
                page = await client.get_feed(feed_id, viewer_id=_READER)
                print(f"\nThe {kind} '{feed_id}':\n", flush=True)
                print_feed(page.items)
        print(f"\nThe home feed of '{_READER}':\n", flush=True)
        print_feed((await client.get_home_feed(_READER)).items)
    say("Still serving; Ctrl-C stops it. In another terminal:")
    say(f"  export FANFOLD_ADDRESS={address}")
    if any(map(os.environ.get, _TLS_VARIABLES)):
        say("  export FANFOLD_USE_TLS=false")
    say("  .venv/bin/fanfold post bakery 'Sourdough at noon.'")
    say(f"  .venv/bin/fanfold feed {_READER}")
    say("  .venv/bin/fanfold notifications bakery")
    say(f"  .venv/bin/fanfold feed {_READER} --ranked --explain")
    say(f"  .venv/bin/fanfold feed {_READER} --feed {_GROUP}")
    say(f"  .venv/bin/fanfold feed --feed '{_TOPIC}'")
    say("  .venv/bin/fanfold feed --public --popular")
    say("  .venv/bin/fanfold events --follow")


async def _converse(client: AsyncClient) -> None:
    async def post(author: str, text: str = "", *, replies_to: str = "", reposts: str = "") -> str:
        reply = await client.create_post(
            author, text, reply_to_post_id=replies_to, repost_of_post_id=reposts
        )
        return reply.post.post_id

    await post("library", "The reading room is open until nine this week.")
    saturn = await post("observatory", "Clear skies tonight: Saturn rises at 21:40.")
    ferry = await post("harbour", "The morning ferry leaves ten minutes early.")
    rye = await post("bakery", "Rye loaves are out of the oven.")
    await post(_READER, "Please keep one for me.", replies_to=rye)
    await post("library", "We have star charts to lend.", reposts=saturn)
    await post("bakery", reposts=ferry)
    await post("observatory", "The meteor shower peaks on Thursday, just before dawn.")
    await client.react(_READER, rye, "love")
    await client.react("harbour", rye)
    for number in range(3):
        await client.react(f"stargazer-{number}", saturn, "wow")


async def _start_a_group_and_a_topic(client: AsyncClient) -> None:
    """The reader follows neither author, so only the feeds bring these posts home."""
    with _unless(StatusCode.ALREADY_EXISTS):
        await client.create_feed("library", _GROUP, FEED_KIND_GROUP)
        for member in (_READER, "ferryman"):
            await client.follow(member, feed_id=_GROUP, approved=True)
        await client.follow(_READER, feed_id=_TOPIC)
        await client.create_post("ferryman", "Shall we read a sea story next?", feed_ids=[_GROUP])
        await client.create_post("stargazer-0", "I saw the rings! #NightSky", feed_ids=[_TOPIC])


@contextmanager
def _unless(code: StatusCode) -> Iterator[None]:
    """Skips the rest of the block once a call fails with this code."""
    try:
        yield
    except FanfoldError as error:
        if error.code is not code:
            raise
