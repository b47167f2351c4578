"""The account that the embedded servers run as: ours, unless we are root."""

import os
import sys
from pathlib import Path

from fanfold_server.infra.errors import SetupError

NOBODY_UID = 65534
# Not nobody's usual group. Linux lets a process trace another, or follow its links in /proc,
# only if user and group both match; so this keeps out whatever else runs as nobody.
UNASSIGNED_GID = 65123


def child_ids() -> tuple[int, int]:
    if os.geteuid() != 0:
        return os.geteuid(), os.getegid()
    if sys.platform != "linux":
        raise SetupError("Postgres refuses to run as root. Run Fanfold as an ordinary user.")
    return NOBODY_UID, UNASSIGNED_GID


def hand_over(folder: Path) -> None:
    """When running as root, makes the embedded servers' account the owner of a folder."""
    uid, gid = child_ids()
    if folder.lstat().st_uid == uid:
        return
    # The folder itself goes last, so that an interrupted pass is repeated.
    try:
        for path in [*folder.rglob("*"), folder]:
            os.lchown(path, uid, gid)
    except OSError as error:
        raise SetupError(
            f"Postgres and Redis don't run as root, and {folder} can't be given to uid {uid}: "
            f"{error.strerror}. Run Fanfold as an ordinary user, or pass another --data-dir."
        ) from None


def path_for_child(folder: Path, inherited_descriptor: int) -> Path:
    """The path by which a child reaches its folder.

    Under root, the child's account may not enter the parent folders, so the path does not go
    through them.
    """
    return Path(f"/proc/self/fd/{inherited_descriptor}") if os.geteuid() == 0 else folder
