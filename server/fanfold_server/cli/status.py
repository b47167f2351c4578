"""`fanfold status`."""

import time
from typing import Annotated

import typer
from rich.table import Table
from rich.text import Text

from fanfold.v1.admin_pb2 import GetStatusResponse, ServiceLevel
from fanfold_server.cli.options import Address, Config, Json, connect
from fanfold_server.cli.render import console, print_json, printable, say
from fanfold_server.infra.errors import SetupError

POLL_SECONDS = 0.1


def status(
    wait: Annotated[bool, typer.Option("--wait", help="Wait until fan-out has settled.")] = False,
    wait_seconds: Annotated[
        int, typer.Option(min=0, max=86_400, help="How long --wait waits before it fails.")
    ] = 60,
    as_json: Json = False,
    address: Address = None,
    config: Config = None,
) -> None:
    """Show the service levels and the backlog."""
    deadline = time.monotonic() + wait_seconds
    with connect(address, config) as client:
        reply = client.get_status()
        while wait and reply.pending_jobs and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
            reply = client.get_status()
    if as_json:
        print_json(reply)
    else:
        _print_status(reply)
    if wait and reply.pending_jobs:
        raise SetupError(f"fan-out has not settled in {wait_seconds} s; raise --wait-seconds")


def _print_status(reply: GetStatusResponse) -> None:
    table = Table("Service level", "Now", "Objective", "State", box=None, pad_edge=False)
    for level in reply.service_levels:
        now = f"{level.value:,.1f} {level.unit}" if level.HasField("value") else "-"
        cells = (level.name, now, f"under {level.objective:g} {level.unit}")
        table.add_row(*map(printable, cells), _state_of(level))
    console().print(table)
    say("")
    say(f"Watchers on this process: {reply.watchers:,}")
    say(f"Pending jobs: {reply.pending_jobs:,}")
    say(f"Dead-lettered jobs: {reply.set_aside_jobs:,}")
    if reply.held_writes:
        say(f"Writes deferred for a post that has not come: {reply.held_writes:,}")
        say("See them with `fanfold deferred`.")
    if threshold := reply.relief_threshold:
        say(f"Until fan-out catches up, posts are pulled from {threshold:,} followers up.")
    if reply.set_aside_jobs:
        say("See them with `fanfold jobs list`, and queue them again with `fanfold jobs retry`.")


def _state_of(level: ServiceLevel) -> Text:
    if not level.HasField("value"):
        return Text("no data", "dim")
    return Text("met", "green") if level.value < level.objective else Text("missed", "bold red")
