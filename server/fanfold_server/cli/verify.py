"""`fanfold verify`."""

from typing import Annotated

import typer

from fanfold_server.cli.options import Address, Config, Json, connect
from fanfold_server.cli.render import print_json, say

TIMEOUT_SECONDS = 600


def verify(
    users: Annotated[
        list[str] | None, typer.Argument(metavar="USER", help="Default: a sample.")
    ] = None,
    sample: Annotated[int, typer.Option(min=1, max=1_000, help="Live readers to check.")] = 100,
    repair: Annotated[bool, typer.Option("--repair", help="Repair what differs.")] = False,
    as_json: Json = False,
    address: Address = None,
    config: Config = None,
) -> None:
    """Compare live feeds with Postgres. Fails if a difference is left."""
    with connect(address, config) as client:
        reply = client.verify_feeds(
            users or (), sample_size=sample, repair=repair, timeout=TIMEOUT_SECONDS
        )
    if as_json:
        print_json(reply)
    else:
        for difference in reply.differences:
            say(f"{difference.user_id}: {difference.part}: {difference.description}")
        say(f"Readers checked: {reply.checked_readers:,}")
        say(f"Differences{' repaired' if repair else ''}: {reply.difference_count:,}")
    if reply.difference_count and not repair:
        raise typer.Exit(1)
