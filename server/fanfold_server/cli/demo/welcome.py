"""What the demo prints: a taste of the sample, some commands to try, and the page's address."""

import os

from grpc import StatusCode
from rich.text import Text

from fanfold import AsyncClient
from fanfold_server.cli.demo.sample import CLUB, READER, TOPIC
from fanfold_server.cli.demo.seeding import seed, unless
from fanfold_server.cli.feed_text import print_feed
from fanfold_server.cli.render import console, say

_TLS_VARIABLES = ("FANFOLD_USE_TLS", "FANFOLD_SERVER_CA_FILE", "FANFOLD_CLIENT_CERT_FILE")
# Enough to show each kind of post in a new sample. The web page has the rest.
_HOME_POSTS = 7


async def seed_and_show(address: str, page_url: str) -> None:
    """Safe to repeat: a second run stores nothing new."""
    async with AsyncClient(address, token="", use_tls=False) as client:
        await seed(client)
        with unless(StatusCode.DEADLINE_EXCEEDED):
            await client.wait_for_fanout()
        for kind, feed_id in (("private group", CLUB), ("topic", TOPIC)):
            # An earlier run's visitor may have left the group, or deleted it.
            with unless(StatusCode.NOT_FOUND):
                page = await client.get_feed(feed_id, viewer_id=READER, page_size=1)
                print(f"\nThe newest post in the {kind} '{feed_id}':\n", flush=True)
                print_feed(page.items)
        print(f"\nThe top of the home feed of '{READER}':\n", flush=True)
        print_feed((await client.get_home_feed(READER, page_size=_HOME_POSTS)).items)
    say("Still serving; Ctrl-C stops it. In another terminal:")
    say(f"  export FANFOLD_ADDRESS={address}")
    if any(map(os.environ.get, _TLS_VARIABLES)):
        say("  export FANFOLD_USE_TLS=false")
    say("  .venv/bin/fanfold post bakery 'Sourdough at noon.'")
    say(f"  .venv/bin/fanfold feed {READER}")
    say("  .venv/bin/fanfold notifications bakery")
    say(f"  .venv/bin/fanfold feed {READER} --ranked --explain")
    say(f"  .venv/bin/fanfold feed {READER} --feed {CLUB}")
    say(f"  .venv/bin/fanfold feed --feed '{TOPIC}'")
    say("  .venv/bin/fanfold feed --public --popular")
    say("  .venv/bin/fanfold events --follow")
    console().print(Text(f"\nOpen the demo in your browser: {page_url}", "bold"))
