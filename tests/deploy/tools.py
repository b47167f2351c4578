"""The real programs that read the files in deploy/."""

import os
import shutil
import signal
import socket
import subprocess
from contextlib import contextmanager
from functools import cache

from fanfold_loadtest.fleet.daemon import dying_with_us
from fanfold_server.infra.embedded.binaries import SERVERS, Bundle, fetched_programs
from tests.support.processes import FANFOLD, ROOT, environment

DEPLOY = ROOT / "deploy"
TOOLS = Bundle(
    "Compose, Helm and Kubernetes's API server",
    "compose5-helm4-kubernetes1",
    (
        "docker-compose 5.*",
        "kubernetes-helm 4.*",
        "kubernetes-client 1.*",
        "kubernetes-server 1.*",
        "etcd 3.*",
    ),
    "Only the tests of deploy/ need them.",
)


@cache
def search_path():
    folders = [FANFOLD.parent, fetched_programs(TOOLS), fetched_programs(SERVERS)]
    # conda-forge's Prometheus has no promtool.
    found = shutil.which("prometheus") and shutil.which("promtool")
    assert found, "install prometheus and promtool: on Debian, `apt-get install prometheus`"
    return os.pathsep.join([*map(str, folders), os.environ["PATH"]])


def variables(**more):
    """With no way to the developer's own cluster, nor through a proxy."""
    kept = {
        name: value
        for name, value in environment().items()
        if not (name.startswith(("HELM_", "KUBE", "PG")) or name.lower().endswith("_proxy"))
    }
    return kept | {"PATH": search_path(), "KUBECONFIG": os.devnull} | more


def attempt(*command, stdin="", **more):
    return subprocess.run(
        command, input=stdin, env=variables(**more), cwd=ROOT, capture_output=True, text=True
    )


def run(*command, stdin="", **more):
    done = attempt(*command, stdin=stdin, **more)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@contextmanager
def daemon(folder, program, *arguments):
    """It logs to a file in the folder, and dies with this process."""
    executable = shutil.which(program, path=search_path())
    command = dying_with_us([executable, *arguments], signal.SIGKILL)
    with (
        (folder / f"{program}.log").open("w") as log,
        subprocess.Popen(command, cwd=folder, env=variables(), stdout=log, stderr=log) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


def accepts(address):
    host, port = address.split(":")
    with socket.socket() as client:
        return client.connect_ex((host, int(port))) == 0
