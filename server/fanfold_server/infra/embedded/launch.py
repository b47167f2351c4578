"""A script that becomes a program: launch.py PARENT_PID SIGNAL UID GID PROGRAM ARGUMENT...

Popen could do these steps only after a full fork, which is unsafe once gRPC has threads.
"""

import ctypes
import os
import sys

PR_SET_PDEATHSIG = 1
PR_SET_NO_NEW_PRIVS = 38


def become(command: list[str], parent_pid: int, stop_signal: int, uid: int, gid: int) -> None:
    if uid != os.geteuid():
        os.setgroups([])
        os.setgid(gid)
        os.setuid(uid)
    if sys.platform == "linux":
        prctl = ctypes.CDLL(None).prctl
        prctl.argtypes = [ctypes.c_int, *[ctypes.c_ulong] * 4]
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        # A change of user clears this setting, so it comes afterwards.
        prctl(PR_SET_PDEATHSIG, stop_signal, 0, 0, 0)
    if os.getppid() == parent_pid:
        os.execv(command[0], command)


if __name__ == "__main__":
    try:
        become(sys.argv[5:], *map(int, sys.argv[1:5]))
    except OSError as error:
        sys.exit(
            f"cannot run {sys.argv[5]} as uid {sys.argv[3]}: {error.strerror}. Run Fanfold as an "
            "ordinary user, or pass a --bin-dir that every user may read, outside root's home."
        )
