"""A script that execs a program, under limits: confine.py PARENT_PID FILE_BYTES PROGRAM ARG..."""

import ctypes
import os
import resource
import signal
import sys

PR_SET_PDEATHSIG = 1
MEMORY_BYTES = 3 << 30
# Feeds come first, on a machine that serves them too.
NICENESS = 10
COULD_NOT_START = 127


def become(command: list[str], parent_pid: int, file_bytes: int) -> None:
    os.nice(NICENESS)
    limits = {
        resource.RLIMIT_DATA: MEMORY_BYTES,
        resource.RLIMIT_FSIZE: file_bytes,
        resource.RLIMIT_CORE: 0,
    }
    for kind, most in limits.items():
        if (allowed := resource.getrlimit(kind)[1]) != resource.RLIM_INFINITY:
            most = min(most, allowed)
        resource.setrlimit(kind, (most, most))
    # Python ignores it, and the program would inherit that.
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    # ffmpeg would exit with 255 on these, as it does for some bad files. The worker kills it
    # instead.
    signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGTERM, signal.SIGINT))
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    if os.getppid() == parent_pid:
        os.execvp(command[0], command)


if __name__ == "__main__":
    try:
        become(sys.argv[3:], int(sys.argv[1]), int(sys.argv[2]))
    finally:
        sys.exit(COULD_NOT_START)
