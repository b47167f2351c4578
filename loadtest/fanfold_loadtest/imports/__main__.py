"""Runs both sizes, and prints their figures."""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from fanfold_loadtest.bench import machine
from fanfold_loadtest.errors import CannotRun
from fanfold_loadtest.imports.run import measure

_FEWEST_FOLLOWS = 200_000


def measure_aloud(folder: Path, follows: int) -> dict[str, float]:
    """Gives the seconds that a row of each kind takes."""
    costs = {}
    for kind, it in measure(folder, follows):
        print(
            f"{it.rows:,} {kind}: {it.rows / it.seconds:,.0f} rows/s ({it.seconds:.1f} s), "
            f"killed with {it.stored_at_kill:,} stored; "
            f"command {it.command_mib:.0f} MiB, server {it.server_mib:.0f} MiB",
            flush=True,
        )
        costs[kind] = it.seconds / it.rows
    return costs


def main() -> None:
    parser = argparse.ArgumentParser(description="Time large imports that are killed halfway.")
    parser.add_argument("--follows", type=int, default=20_000_000, help="with a post for every 20")
    parser.add_argument("--work-dir", type=Path, help="where to put about 15 GB, for the run")
    arguments = parser.parse_args()
    if arguments.follows < _FEWEST_FOLLOWS:
        parser.error(f"--follows must be at least {_FEWEST_FOLLOWS:,}")
    about = machine.describe()
    print(f"{about['cores']} cores of {about['processor']}, {about['memory_gib']} GiB", flush=True)
    try:
        with TemporaryDirectory(prefix="fanfold-imports-", dir=arguments.work_dir) as folder:
            tenth = measure_aloud(Path(folder, "tenth"), arguments.follows // 10)
            whole = measure_aloud(Path(folder, "whole"), arguments.follows)
    except (CannotRun, OSError) as error:
        sys.exit(str(error))
    for kind, cost in whole.items():
        print(f"A row of {kind} takes {cost / tenth[kind]:.2f} times as long at ten times the size")


if __name__ == "__main__":
    main()
