"""The highest rate of reads that Fanfold and the tuned Go service each answer in good time.

Fanfold is called through its Go client, at its defaults. The Go service has no client, so it is
called through a generated stub, one page a call. New posts stay at 10 a second, so this measures
reads, and not a mix with many writes.
"""

import math
from collections.abc import Awaitable, Callable
from functools import partial
from typing import NamedTuple

import grpc

from fanfold_loadtest.bench import contenders, drivers
from fanfold_loadtest.bench.drivers import GoDriver, Load
from fanfold_loadtest.bench.plan import CALLERS, P99_OBJECTIVE_MS
from fanfold_loadtest.bench.results import Results
from fanfold_loadtest.bench.stores import Stores

_PROBE_SECONDS, _WARM_UP_SECONDS, _STEP_SECONDS = 2, 1, 3
# The search ends when the rates that held and failed are this close, or after this many rates.
_PRECISION = 1.05
_MOST_RATES = 8
_CLIMB = 1.3
# A step is too short for a growing lag to reach its objective of 5 s, so it must end nearly level.
_MOST_LAG_SECONDS = 0.5


class Step(NamedTuple):
    rate: float
    p99_ms: float
    # The first call that failed, or page that was short or degraded.
    fault: str = ""
    lag_seconds: float = 0

    @property
    def holds(self) -> bool:
        is_quick = self.p99_ms < P99_OBJECTIVE_MS and self.lag_seconds < _MOST_LAG_SECONDS
        return is_quick and not self.fault


async def measure(stores: Stores, results: Results) -> None:
    rates = {}
    for start in (contenders.fanfold, partial(contenders.rival, name="tuned")):
        async with (
            start(stores) as server,
            drivers.go_driver(server, client=server.name == "fanfold") as driver,
        ):
            load = Load(driver, stores.network.cast.readers, CALLERS)
            seconds = stores.plan.seconds(_PROBE_SECONDS)
            reach = await driver.closed_loop(load, seconds) / seconds
            most_rates = stores.plan.scaled(_MOST_RATES, least=2)
            steps = await search(partial(take_step, driver), reach, most_rates)
            await load.check()
        rates[server.name] = max((step.rate for step in steps if step.holds), default=0)
        results.add(f"{server.name}_rate", "reads/s", rates[server.name])
    if rates["tuned"]:
        results.add("rate_over_tuned", "x", rates["fanfold"] / rates["tuned"])


async def search(
    take: Callable[[float], Awaitable[Step]], rate: float, most_rates: int
) -> list[Step]:
    """Climbs from `rate` until one fails, and then halves the gap. Returns every step taken."""
    steps, held, failed = list[Step](), 0.0, math.inf
    for _ in range(most_rates):
        steps.append(await take(rate))
        if not steps[-1].holds:
            # A second try, so that one hiccup of the machine does not decide the result.
            steps.append(await take(rate))
        held, failed = (rate, failed) if steps[-1].holds else (held, rate)
        if failed <= held * _PRECISION:
            break
        rate = held * _CLIMB if failed == math.inf else (held + failed) / 2
    return steps


async def take_step(driver: GoDriver, rate: float) -> Step:
    try:
        step = await _step(driver, rate)
    except grpc.aio.AioRpcError as error:
        # At a rate that fills its queue, a server drops the new posts as well as the reads.
        step = Step(rate, math.inf, f"a call beside the reads ended as {error.code().name}")
    name = driver.server.name
    print(f"  {name} at {rate:,.0f}/s: p99 {step.p99_ms:.0f} ms {step.fault}", flush=True)
    return step


async def _step(driver: GoDriver, rate: float) -> Step:
    server, plan = driver.server, driver.server.stores.plan
    await server.settle()
    async with server.live_stream():
        outcome = await driver.order(
            Load(driver, server.stores.network.cast.readers, callers=0),
            rate=rate,
            seconds=plan.seconds(_STEP_SECONDS),
            warmUpSeconds=plan.seconds(_WARM_UP_SECONDS),
        )
    levels = (await server.status()).service_levels
    lag = max((level.value for level in levels if level.name == "fanout_lag"), default=0)
    return Step(rate, outcome["P99Ms"], outcome["Failure"] or outcome["WrongPage"], lag)
