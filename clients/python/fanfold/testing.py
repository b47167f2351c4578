"""A throwaway server for an app's own tests."""

import os
import shutil
import subprocess
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile

_READY = "Fanfold is serving on "


@contextmanager
def ephemeral_server(*arguments: str) -> Iterator[str]:
    """Runs `fanfold serve --ephemeral` with these further arguments, and gives its address.

    The program is FANFOLD_BIN, or else the one in this Python's environment or on the PATH.
    """
    folders = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    program = os.environ.get("FANFOLD_BIN") or shutil.which("fanfold", path=folders)
    if not program:
        raise RuntimeError("the Fanfold server is not installed; install it, or set FANFOLD_BIN")
    command = [program, "serve", "--ephemeral", "--until-stdin-closes"]
    command += ["--listen", "127.0.0.1:0", *arguments]
    pipe = subprocess.PIPE
    # Leaving Popen's block waits for the server to clean up.
    with (
        TemporaryFile("w+") as log,
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log, text=True) as server,
    ):
        assert server.stdout
        try:
            line = server.stdout.readline()
            if not line.startswith(_READY):
                log.seek(0)
                raise RuntimeError(f"the Fanfold server did not start:\n{line}{log.read()}")
            yield line.removeprefix(_READY).strip()
        finally:
            # Closing its input is not enough, since a fork of this process holds that open.
            server.terminate()
