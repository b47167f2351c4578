"""A run from start to end: graph, server, import, posts, check, load."""

import asyncio
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from pydantic import SecretStr, TypeAdapter

from fanfold import AsyncClient
from fanfold_loadtest import seeding
from fanfold_loadtest.check import CheckResult, check_feeds
from fanfold_loadtest.content import Authors
from fanfold_loadtest.errors import CannotRun
from fanfold_loadtest.fleet_installation import fleet_without_a_loop
from fanfold_loadtest.graph import Graph, generate_edges, read_graph, write_edges
from fanfold_loadtest.launcher import import_edge_list, own_server
from fanfold_loadtest.plan import RECENT_POSTS, Plan
from fanfold_loadtest.population import Population, choose_population
from fanfold_loadtest.report import Outcome, say
from fanfold_loadtest.samples import Samples
from fanfold_loadtest.schedule import Load, draw_schedule
from fanfold_loadtest.summary import summarise
from fanfold_loadtest.verdict import problems_in
from fanfold_server.infra.embedded.services import attach_to_embedded
from fanfold_server.infra.settings import Settings, load_settings

_SETUP_CALL_SECONDS = 120
_SCENARIO_SPARE_SECONDS = 120


@dataclass(frozen=True)
class Options:
    graph: Path | None
    users: int
    threshold: int
    posts: int
    readers: int
    checked: int
    seed: int
    address: str | None
    data_dir: Path | None
    fleet: bool
    reports: Path
    objective_ms: float
    # None for the check alone.
    load: Load | None


def run(options: Options) -> Outcome:
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(TemporaryDirectory(prefix="fanfold-load-")))
        edge_list = options.graph or write_edges(
            generate_edges(options.users, options.threshold, _rng(options, "graph")),
            scratch / "generated.txt",
        )
        graph = read_graph(edge_list)
        population = choose_population(
            graph, options.threshold, options.readers, options.checked, _rng(options, "readers")
        )
        address, database = _server(options, scratch, stack)
        postgres_url = _postgres_url(database) if options.checked else ""
        outcome = Outcome(
            graph=edge_list.name,
            users=len(graph.users()),
            follows=graph.follower_counts.total(),
            celebrities=len(population.celebrities),
            posts=options.posts,
            seed=options.seed,
            import_seconds=import_edge_list(address, edge_list),
        )
        say(
            f"Imported {outcome.users:,} users, {outcome.celebrities} of them celebrities, "
            f"in {outcome.import_seconds:.1f} s."
        )
        posts = asyncio.run(_seed(address, graph, population, options))
        if options.checked:
            schema = database.postgres_schema
            outcome.check = asyncio.run(_check(address, postgres_url, schema, population))
            outcome.problems += outcome.check.problems
        if load := options.load:
            plan = Plan(
                address=address,
                is_own_server=not (options.address or options.fleet),
                seed=options.seed,
                load=load,
                objective_ms=options.objective_ms,
                arrivals=draw_schedule(load, graph, population, _rng(options, "schedule")),
                warm_readers=asyncio.run(_warm(address, population)),
                recent_posts=posts[-RECENT_POSTS:],
            )
            outcome.objective_ms = options.objective_ms
            outcome.run = summarise(_play(plan, scratch, options.reports / "loadtest.html"), load)
            outcome.problems += problems_in(outcome.run, options.objective_ms)
        return outcome


def _rng(options: Options, purpose: str) -> Random:
    """Gives each purpose its own random numbers, so that one option changes no unrelated data."""
    return Random(f"{options.seed} {purpose}")


def _server(options: Options, scratch: Path, stack: ExitStack) -> tuple[str, Settings]:
    if options.address:
        return options.address, load_settings(data_dir=options.data_dir)
    if options.fleet:
        running = fleet_without_a_loop(
            scratch, options.reports, celebrity_threshold=options.threshold
        )
        fleet = stack.enter_context(running)
        return fleet.address, Settings(postgres_url=SecretStr(fleet.postgres_url))
    data_dir, log = scratch / "data", options.reports / "server.log"
    address = stack.enter_context(own_server(data_dir, log, celebrity_threshold=options.threshold))
    return address, Settings(data_dir=data_dir, postgres_url=None, redis_url=None)


def _postgres_url(settings: Settings) -> str:
    url = settings.postgres_url or attach_to_embedded(settings).postgres_url
    assert url
    return url.get_secret_value()


async def _seed(
    address: str, graph: Graph, population: Population, options: Options
) -> list[seeding.PostRef]:
    async with AsyncClient(address, timeout=_SETUP_CALL_SECONDS) as client:
        await seeding.add_follows(client, population.added_follows())
        await seeding.settle(client)
        # Before any post, so that these timelines are filled by pushes, not by a rebuild.
        await seeding.warm(client, population.checked.warm)
        say(f"Creating {options.posts:,} posts...")
        started, rng = time.monotonic(), _rng(options, "posts")
        posts = await seeding.seed_posts(client, Authors(graph), options.posts, rng)
        await seeding.settle(client)
        say(f"Created and fanned out in {time.monotonic() - started:.1f} s.")
        return posts


async def _check(
    address: str, postgres_url: str, schema: str, population: Population
) -> CheckResult:
    live, cold = population.checked.warm, population.checked.cold
    async with AsyncClient(address, timeout=_SETUP_CALL_SECONDS, max_attempts=1) as client:
        result = await check_feeds(client, postgres_url, live + cold, schema)
    say(
        f"Compared {len(live)} live and {len(cold)} cold feeds with SQL: {result.posts:,} posts, "
        f"{result.longest_feed:,} in the longest, {result.catch_up_items:,} caught up, "
        f"{len(result.problems)} differences."
    )
    return result


async def _warm(address: str, population: Population) -> list[seeding.FirstPage]:
    async with AsyncClient(address, timeout=_SETUP_CALL_SECONDS) as client:
        pages = await seeding.warm(client, population.load.warm)
        await seeding.settle(client)
        return pages


def _play(plan: Plan, scratch: Path, report: Path) -> Samples:
    say(f"Running for {plan.load.seconds:g} s...")
    plan_file, samples_file = scratch / "plan.json", scratch / "samples.json"
    plan_file.write_bytes(TypeAdapter(Plan).dump_json(plan))
    module = [sys.executable, "-m", "fanfold_loadtest.scenario"]
    command = [*module, str(plan_file), str(samples_file), str(report)]
    limit = plan.cutoff_seconds + _SCENARIO_SPARE_SECONDS
    if status := subprocess.run(command, timeout=limit, check=False).returncode:
        raise CannotRun(f"the locust process ended with status {status}")
    return TypeAdapter(Samples).validate_json(samples_file.read_bytes())
