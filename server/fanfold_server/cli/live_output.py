"""Output for the commands that print until they are stopped."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from fanfold_server.cli.render import printable


def emit(line: str) -> None:
    """Flushes each line, so that a program at the end of a pipe gets it at once."""
    print(printable(line), flush=True)


@contextmanager
def until_stopped() -> Iterator[None]:
    """Ends quietly on Ctrl-C, or when the output's reader has gone, as `head` does."""
    try:
        yield
    except KeyboardInterrupt:
        pass
    except BrokenPipeError:
        # Python flushes the output once more as it exits, and would report the same error.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
