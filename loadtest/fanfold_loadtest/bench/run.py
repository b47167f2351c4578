"""Takes the measures in turn. One that fails costs only its own figures."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from fanfold_loadtest.bench import contenders, go_programs, machine, report
from fanfold_loadtest.bench.data.generate import network_for
from fanfold_loadtest.bench.measures import (
    cold,
    delivery,
    feeds,
    http,
    notifications,
    pages,
    rate,
    screens,
    variants,
    versions,
    writes,
)
from fanfold_loadtest.bench.plan import Plan
from fanfold_loadtest.bench.results import Results, Run
from fanfold_loadtest.bench.stores import open_stores, stage
from fanfold_loadtest.bench.truth import WrongPage
from fanfold_loadtest.errors import CannotRun
from fanfold_server.infra.errors import SetupError

# By the names that ask for them.
_MEASURES = {
    ("page", "batch", "clients"): pages.measure,
    ("http",): http.measure,
    ("rate",): rate.measure,
    ("ranked",): variants.ranked,
    ("wide",): variants.wide,
    ("tenfold",): variants.tenfold,
    # After the other reads, since the other version may leave timelines of another layout.
    ("cold",): cold.measure,
    ("delivery",): delivery.measure,
}
# These load generated data of their own.
_SEPARATE_MEASURES = {
    "feeds": feeds.measure,
    "versions": versions.measure,
    "notifications": notifications.measure,
    "screens": screens.measure,
    "writes": writes.measure,
}
NAMES = (*(name for names in _MEASURES for name in names), *_SEPARATE_MEASURES)


async def take(plan: Plan) -> Run:
    run = Run({workload: Results() for workload in plan.workloads}, machine.describe())
    run.machine["go"] = go_programs.version()
    for workload, results in run.workloads.items():
        with stage(f"The {workload} workload"), recorded("setup", workload, run, plan):
            if workload == "graph" and plan.graph is None:
                results.skipped["every measure"] = "no --graph was given"
            else:
                await _take_on(workload, run, plan)
    return run


@contextmanager
def recorded(name: str, workload: str, run: Run, plan: Plan) -> Iterator[None]:
    """However the block ends, the reports then hold all that is known."""
    results = run.workloads[workload]
    try:
        yield
    except WrongPage as error:
        results.wrong_pages[name] = str(error)
        print(f"  WRONG PAGE: {error}", flush=True)
    except Exception as error:
        is_explained = isinstance(error, CannotRun | SetupError)
        results.failed[name] = str(error) if is_explained else repr(error)
        print(f"  failed: {error if is_explained else traceback.format_exc()}", flush=True)
    finally:
        report.write(run, plan)


async def _take_on(workload: str, run: Run, plan: Plan) -> None:
    # Before any data is loaded, so that a run without Go fails at once. Writes need none.
    if set(plan.measures) != {"writes"}:
        go_programs.built(plan.work_dir)
    results = run.workloads[workload]
    if set(plan.measures) - _SEPARATE_MEASURES.keys():
        await _take_on_shared_stores(workload, run, plan)
    for name, measure in _SEPARATE_MEASURES.items():
        if name in plan.measures and workload != "generated":
            results.skipped[name] = "it runs on generated data only"
        elif name in plan.measures:
            with stage(f"Measuring {name}"), recorded(name, workload, run, plan):
                await measure(plan, results)


async def _take_on_shared_stores(workload: str, run: Run, plan: Plan) -> None:
    network, results = network_for(workload, plan), run.workloads[workload]
    results.data = network.counts()
    async with open_stores(plan, workload, network) as stores:
        run.machine["postgres_server"] = await stores.postgres.fetchval("SHOW server_version")
        run.machine["redis_server"] = (await stores.redis.info("server"))["redis_version"]
        await contenders.warm_fanfold(stores)
        for names, measure in _MEASURES.items():
            if asked := ", ".join(name for name in names if name in plan.measures):
                with stage(f"Measuring {asked}"), recorded(asked, workload, run, plan):
                    await measure(stores, results)
