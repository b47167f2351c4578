"""The commands that run until they are stopped: serve, worker and demo."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fanfold_server.cli.options import Config
from fanfold_server.cli.signals import calm_the_collector, run_until_signalled
from fanfold_server.infra.errors import SetupError
from fanfold_server.infra.queues import Queue
from fanfold_server.infra.settings import DEFAULT_ADDRESS, Settings, load_settings

if TYPE_CHECKING:
    from starlette.types import ASGIApp

_DEMO_HTTP_ADDRESS = "127.0.0.1:8051"

DataDir = Annotated[Path | None, typer.Option(help="Where the embedded Postgres keeps its data.")]
Listen = Annotated[str | None, typer.Option(metavar="HOST:PORT", help="Port 0 takes a free one.")]
HttpListen = Annotated[
    str | None, typer.Option(metavar="HOST:PORT", help="Where to serve the API over HTTP.")
]
BinDir = Annotated[
    Path | None,
    typer.Option(help="Where initdb, postgres and redis-server are; else fetched once."),
]
Threshold = Annotated[
    int | None, typer.Option(help="Posts are pulled, not pushed, from this many followers up.")
]
Workers = Annotated[
    bool | None, typer.Option("--workers/--no-workers", help="Run fan-out in this process.")
]
Processes = Annotated[int | None, typer.Option(help="Processes that share the port: one a core.")]
Embedded = Annotated[
    bool | None,
    typer.Option("--embedded/--no-embedded", help="With --no-embedded, both URLs must be set."),
]
Queues = Annotated[
    str | None, typer.Option(metavar="QUEUE,...", help=f"Work on only some of: {', '.join(Queue)}.")
]
Insecure = Annotated[
    bool | None, typer.Option("--insecure", help="Allow a non-loopback address with no auth.")
]
Ephemeral = Annotated[
    bool, typer.Option("--ephemeral", help="For tests: start empty, keep nothing, offer Reset.")
]
UntilEnd = Annotated[
    bool, typer.Option("--until-stdin-closes", help="Stop with the program that holds its input.")
]


def serve(
    data_dir: DataDir = None,
    listen: Listen = None,
    http_listen: HttpListen = None,
    bin_dir: BinDir = None,
    celebrity_threshold: Threshold = None,
    workers: Workers = None,
    processes: Processes = None,
    embedded: Embedded = None,
    insecure: Insecure = None,
    ephemeral: Ephemeral = False,
    until_stdin_closes: UntilEnd = False,
    config: Config = None,
) -> None:
    """Serve feeds. Starts its own Postgres and Redis, each unless its URL is set."""
    if ephemeral and (data_dir or False in (workers, embedded) or processes not in (None, 1)):
        clash = "it cannot go with --data-dir, --no-workers, --no-embedded or --processes"
        raise typer.BadParameter(clash, param_hint="--ephemeral")
    settings = load_settings(
        config,
        data_dir=data_dir,
        listen=listen,
        http_listen=http_listen,
        bin_dir=bin_dir,
        celebrity_threshold=celebrity_threshold,
        run_workers=workers,
        processes=processes,
        embedded=embedded,
        insecure=insecure,
    )
    run_until_signalled(_serve(settings, is_ephemeral=ephemeral), until_stdin_closes)


def worker(
    data_dir: DataDir = None, lanes: Queues = None, embedded: Embedded = None, config: Config = None
) -> None:
    """Run fan-out alone. With no URLs set, joins the server that runs on the data directory."""
    settings = load_settings(config, data_dir=data_dir, worker_lanes=lanes, embedded=embedded)
    run_until_signalled(_work(settings))


def demo(
    data_dir: DataDir = Path(".demo"),
    listen: Listen = None,
    http_listen: HttpListen = None,
    bin_dir: BinDir = None,
    insecure: Insecure = None,
) -> None:
    """Serve a small sample network and a web page that shows it, with no auth or TLS."""
    from fanfold_server.api.auth.security import is_loopback, without_auth_or_tls
    from fanfold_server.cli.demo.sample import CELEBRITY_THRESHOLD
    from fanfold_server.cli.demo.site import demo_site
    from fanfold_server.cli.demo.welcome import seed_and_show
    from fanfold_server.infra.embedded.ephemeral import self_contained

    settings = load_settings(
        data_dir=data_dir,
        listen=listen,
        http_listen=http_listen,
        bin_dir=bin_dir,
        celebrity_threshold=CELEBRITY_THRESHOLD,
        processes=1,
        insecure=insecure,
    )
    # A demo that was moved to another port may be running beside one that was not.
    usual = _DEMO_HTTP_ADDRESS if settings.listen == DEFAULT_ADDRESS else "127.0.0.1:0"
    http_listen = settings.http_listen or usual
    for address in (settings.listen, http_listen):
        if not (settings.insecure or is_loopback(address)):
            raise SetupError(f"the demo has no auth, so it needs --insecure to use {address}")
    settings = settings.model_copy(update={"http_listen": http_listen})
    settings = without_auth_or_tls(self_contained(settings))
    run_until_signalled(_serve(settings, seed_and_show, site=demo_site()), for_people=True)


# The server is imported late, so that the client commands start quickly.
async def _serve(
    settings: Settings,
    then: Callable[[str, str], Awaitable[None]] | None = None,
    is_ephemeral: bool = False,
    site: "ASGIApp | None" = None,
) -> None:
    import structlog

    from fanfold_server.api.auth.security import load_security
    from fanfold_server.app.server import run_server
    from fanfold_server.cli.processes import run_processes
    from fanfold_server.infra.embedded.ephemeral import ephemeral
    from fanfold_server.infra.embedded.services import embedded_services

    # Loaded here too, so that a refusal comes before Postgres is fetched or started.
    if warning := load_security(settings).warning:
        structlog.get_logger().warning(warning, listen=settings.listen, notice=True)
    async with AsyncExitStack() as stack:
        if is_ephemeral:
            settings = await stack.enter_async_context(ephemeral(settings))
        complete = await stack.enter_async_context(embedded_services(settings))
        if settings.processes > 1:
            address, http_address = await stack.enter_async_context(run_processes(complete))
        else:
            server = await stack.enter_async_context(run_server(complete, is_ephemeral, site))
            address, http_address = server.address, server.http_address
        calm_the_collector()
        print(f"Fanfold is serving on {address}", flush=True)
        if http_address:
            url = f"{'https' if settings.tls_cert_file else 'http'}://{http_address}"
            print(f"Fanfold is serving HTTP on {url}", flush=True)
            if then:
                await then(address, url)
        await asyncio.Event().wait()


async def _work(settings: Settings) -> None:
    from fanfold_server.app.server import run_worker
    from fanfold_server.infra.embedded.services import attach_to_embedded

    async with run_worker(attach_to_embedded(settings)):
        calm_the_collector()
        print("Fanfold is working on fan-out", flush=True)
        await asyncio.Event().wait()
