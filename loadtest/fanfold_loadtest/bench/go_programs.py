"""Builds the programs in go/: the rival service, and the driver that sends the load."""

import shutil
import subprocess
from functools import cache
from pathlib import Path

from fanfold_loadtest.errors import CannotRun

SOURCE = Path(__file__).with_name("go")


@cache
def built(work_dir: Path) -> Path:
    """The folder that holds them."""
    if not (shutil.which("go") and (SOURCE / "go.mod").exists()):
        raise CannotRun("the benchmark needs Go on the PATH, and a checkout of Fanfold")
    command = ["go", "build", "-buildvcs=false", "-o", f"{work_dir / 'bin'}/", "./..."]
    done = subprocess.run(command, cwd=SOURCE, capture_output=True, text=True, check=False)
    if done.returncode:
        raise CannotRun(f"the Go programs did not build:\n{done.stderr}")
    return work_dir / "bin"


def version() -> str:
    return subprocess.getoutput("go env GOVERSION")
