"""The `fanfold` console script: its commands, and how their failures are shown."""

import io
import sys
from collections.abc import Callable
from importlib.metadata import version
from typing import Annotated, NoReturn

import typer
from grpc import StatusCode

from fanfold import CursorExpiredError, FanfoldError
from fanfold_server.cli import (
    accounts,
    capacity,
    events,
    export,
    feed,
    migrate,
    moderation,
    mutes,
    named_feeds,
    notifications,
    operations,
    posts,
    ranker,
    reactions,
    relations,
    serve,
    status,
    threads,
    verify,
    warm,
    watch,
)
from fanfold_server.cli.help_text import PlainCommand, PlainGroup
from fanfold_server.cli.importing import command as importing
from fanfold_server.cli.render import note, say
from fanfold_server.infra.errors import SetupError

app = typer.Typer(
    cls=PlainGroup,
    no_args_is_help=True,
    add_completion=False,
    # A traceback with locals could show a database password.
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _group(summary: str, commands: dict[str, Callable[..., None]]) -> typer.Typer:
    group = typer.Typer(cls=PlainGroup, no_args_is_help=True, help=summary)
    for name, command in commands.items():
        group.command(name, cls=PlainCommand)(command)
    return group


_COMMANDS_BY_PANEL: dict[str, dict[str, Callable[..., None] | typer.Typer]] = {
    "Serving": {
        "serve": serve.serve,
        "worker": serve.worker,
        "ranker": ranker.ranker,
        "demo": serve.demo,
    },
    "Reading": {
        "feed": feed.feed,
        "replies": feed.replies,
        "thread": threads.thread,
        "reactions": reactions.reactions,
        "watch": watch.watch,
        "notifications": notifications.notifications,
    },
    "Posting": {
        "post": posts.post,
        "edit": posts.edit,
        "delete": posts.delete,
        "react": reactions.react,
        "unreact": reactions.unreact,
        "hide-reply": threads.hide_reply,
        "unhide-reply": threads.unhide_reply,
    },
    "Named feeds": {
        "feeds": _group(
            "Create, change and list groups, lists and collections.",
            {
                "create": named_feeds.create,
                "show": named_feeds.show,
                "set": named_feeds.update,
                "delete": named_feeds.delete,
                "list": named_feeds.list_feeds,
                "add": named_feeds.add,
                "remove": named_feeds.remove,
                "authors": named_feeds.authors,
            },
        ),
    },
    "People": {
        "follow": relations.follow,
        "unfollow": relations.unfollow,
        "follows": relations.follows,
        "block": relations.block,
        "unblock": relations.unblock,
        "mute": mutes.mute,
        "unmute": mutes.unmute,
        "mutes": mutes.list_mutes,
        "keywords": _group(
            "Mute words and phrases, or list those that are muted.",
            {
                "mute": mutes.mute_keyword,
                "unmute": mutes.unmute_keyword,
                "list": mutes.list_keywords,
            },
        ),
        "reposts": _group(
            "Hide or show the reposts of a followed account.",
            {"hide": relations.hide_reposts, "show": relations.show_reposts},
        ),
        "followers": _group(
            "List the followers of a user or a feed, answer requests, or remove a follower.",
            {
                "list": relations.followers,
                "requests": relations.requests,
                "approve": relations.approve,
                "reject": relations.reject,
                "remove": relations.remove,
            },
        ),
        "account": _group(
            "Show an account, set its payload, make it private, or delete it.",
            {"show": accounts.show, "set": accounts.update, "delete": accounts.delete},
        ),
    },
    "Moderating": {
        "moderate": _group(
            "Hide accounts and posts, bring them back, and read what is hidden.",
            {
                "set": moderation.update,
                "show": moderation.show,
                "list": moderation.list_moderated,
                "review": moderation.review,
            },
        ),
        "take-down": moderation.take_down,
    },
    "Operating": {
        "status": status.status,
        "events": events.events,
        "flags": operations.flags,
        "deferred": operations.deferred,
        "migrate": migrate.migrate,
        "verify": verify.verify,
        "warm": warm.warm,
        "capacity": capacity.capacity,
        "import": _group("Load data in bulk.", importing.COMMANDS),
        "export": _group("Write data out in bulk.", export.COMMANDS),
        "jobs": _group(
            "List and retry the dead-lettered jobs, which failed too often.",
            {"list": operations.list_jobs, "retry": operations.retry_jobs},
        ),
    },
}
for panel, commands in _COMMANDS_BY_PANEL.items():
    for name, command in commands.items():
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, rich_help_panel=panel)
        else:
            app.command(name, cls=PlainCommand, rich_help_panel=panel)(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        say(f"fanfold {version('fanfold')}")
        raise typer.Exit


@app.callback()
def _fanfold(
    _: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """A home-feed server, and the commands that talk to it."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A post may hold characters that the terminal's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        # Not standalone, because typer's own usage errors repeat arguments as they came.
        sys.exit(app(prog_name="fanfold", standalone_mode=False))
    except typer.TyperException as error:
        _fail_on_usage(error)
    except SetupError as error:
        _fail(str(error))
    except FanfoldError as error:
        _fail(_explain(error))
    except UnicodeEncodeError as error:
        # Python keeps an argument's undecodable bytes as surrogates, which protobuf refuses.
        if error.object not in " ".join(sys.argv):
            raise
        _fail(f"the argument {error.object[:80]} is not UTF-8")


def _explain(error: FanfoldError) -> str:
    # Every error that the server itself sends has a reason.
    if error.code is StatusCode.UNAVAILABLE and not error.reason:
        return (
            f"cannot reach a server at {error.address}; start one with `fanfold serve`, name "
            f"another with --address or FANFOLD_ADDRESS, or check the TLS settings "
            f"({error.message})"
        )
    if error.reason == "CREDENTIAL_MISSING":
        return "the server needs an API key or a JWT; set FANFOLD_TOKEN (UNAUTHENTICATED)"
    if isinstance(error, CursorExpiredError):
        return (
            "some events after the cursor are no longer kept; leave out --cursor to start at the "
            "oldest that is (CURSOR_EXPIRED)"
        )
    if error.code is StatusCode.DEADLINE_EXCEEDED:
        advice = f"; to retry safely, add --request-id {error.request_id}"
        return f"the server at {error.address} did not answer in time" + (
            advice if error.request_id else ""
        )
    return f"{error.message} ({error.code.name})"


def _fail_on_usage(error: typer.TyperException) -> NoReturn:
    # With no message, the help has been printed in its place.
    if message := error.format_message():
        context = getattr(error, "ctx", None)
        note(f"fanfold: {message}")
        note(f"See `{context.command_path if context else 'fanfold'} --help`.")
    sys.exit(error.exit_code)


def _fail(message: str) -> NoReturn:
    note(f"fanfold: {message}")
    sys.exit(1)
