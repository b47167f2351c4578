"""The long mode: runs the model test from a fresh seed, split over processes."""

import argparse
import faulthandler
import math
import multiprocessing
import secrets
import sys
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

from fanfold_server.infra.telemetry.logs import configure_logs
from tests.model.runs import servers, take_steps, time_limit_seconds
from tests.support.services import forget_the_developers_settings, shared_services

_LAYOUTS = ["zset", "packed"]


def run(count, seed, layout):
    faulthandler.dump_traceback_later(time_limit_seconds(count), exit=True)
    warnings.simplefilter("error")
    forget_the_developers_settings()
    configure_logs()
    with (
        TemporaryDirectory(prefix="fanfold-model-") as folder,
        shared_services(Path(folder)) as urls,
        servers(urls, layout) as (loop, driver),
    ):
        take_steps(loop, driver, count, seed)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=100_000, help="over all the processes")
    parser.add_argument("--jobs", type=int, default=1, help="each has its own Postgres and Redis")
    parser.add_argument("--seed", type=int, default=secrets.randbits(32))
    options = parser.parse_args()
    if min(options.steps, options.jobs) < 1:
        parser.error("--steps and --jobs must be 1 or more")

    share = math.ceil(options.steps / options.jobs)
    spawning, runs = multiprocessing.get_context("spawn"), {}
    for seed in range(options.seed, options.seed + options.jobs):
        layout = _LAYOUTS[seed % len(_LAYOUTS)]
        print(f"Running {share:,} steps from seed {seed}, with {layout} timelines", flush=True)
        runs[seed] = spawning.Process(target=run, args=(share, seed, layout))
        runs[seed].start()
    for process in runs.values():
        process.join()
    failed = [seed for seed, process in runs.items() if process.exitcode]
    for seed in failed:
        print(f"To repeat and shrink it: MODEL_SHRINK=1 make test-model STEPS={share} SEED={seed}")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
