"""The arguments and options that the client commands share."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from fanfold import Client
from fanfold_server.cli.render import note
from fanfold_server.infra.errors import SetupError
from fanfold_server.infra.settings import load_settings

User = Annotated[str, typer.Argument(metavar="USER", help="The user's ID.")]
PostId = Annotated[str, typer.Argument(metavar="POST_ID", help="The post's ID.")]
TargetUnlessFeed = Annotated[
    str | None, typer.Argument(metavar="TARGET", help="The other account, unless --feed is given.")
]
FeedInstead = Annotated[
    str,
    typer.Option("--feed", metavar="FEED_ID", help="A feed or a #topic, in place of an account."),
]
Viewer = Annotated[
    str, typer.Option(metavar="USER", help="Who is reading. Default: only public posts show.")
]
ListViewer = Annotated[
    str, typer.Option("--viewer", metavar="USER", help="Show only what this user may see.")
]
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask first.")]
Address = Annotated[
    str | None,
    typer.Option(
        metavar="HOST:PORT",
        help="The server. Default: FANFOLD_ADDRESS, the config file, then 127.0.0.1:50051.",
    ),
]
Config = Annotated[Path | None, typer.Option(metavar="FILE", help="A TOML file of settings.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
PageToken = Annotated[
    str, typer.Option(metavar="TOKEN", help="Go on from where an earlier run stopped.")
]
RequestId = Annotated[
    str, typer.Option(metavar="ID", help="Makes the command safe to repeat for 24 hours.")
]


def account_or_feed(account: str | None, feed: str) -> str:
    """Checks that a command was given one of the two, and names it for the output."""
    if (account is not None) == bool(feed):
        raise typer.BadParameter("give either it or --feed", param_hint="TARGET")
    return f"the feed {feed}" if account is None else account


def confirm_deletion(what: str) -> None:
    note(f"Delete {what}, for good? [y/N]")
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise SetupError("nothing was deleted; answer y, or add --yes")


def connect(address: str | None, config: Path | None) -> Client:
    settings = load_settings(config, address=address)
    try:
        return Client(
            settings.address,
            token=settings.token.get_secret_value() if settings.token else None,
            use_tls=settings.use_tls,
            server_ca_file=settings.server_ca_file,
            server_name=settings.server_name,
            client_cert_file=settings.client_cert_file,
            client_key_file=settings.client_key_file,
        )
    except ValueError as error:
        raise SetupError(str(error)) from None
