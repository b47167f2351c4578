"""Folders that other users can't enter or swap, and locks on them."""

import fcntl
import hashlib
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fanfold_server.infra.errors import SetupError

# A socket's path may have 103 bytes on macOS, of which our own names take 23. Clients give
# meaning to some punctuation, such as a comma between hosts.
FIT_FOR_SOCKETS = re.compile(r"[\w./-]{1,80}", re.ASCII)


@contextmanager
def opened(path: Path, flags: int = os.O_RDONLY) -> Iterator[int]:
    descriptor = os.open(path, flags, 0o600)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def try_lock(descriptor: int, kind: int = fcntl.LOCK_EX) -> bool:
    """The lock lasts until every copy of the descriptor is closed, in any process."""
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def make_private_dir(path: Path) -> None:
    path.mkdir(0o700, exist_ok=True)
    require_own_dir(path)
    path.chmod(0o700)


def require_own_dir(path: Path) -> None:
    status = path.lstat()
    if not stat.S_ISDIR(status.st_mode):
        raise SetupError(f"{path} is not a plain folder. Move it, or pass another --data-dir.")
    if status.st_uid != os.geteuid():
        raise SetupError(
            f"{path} belongs to another user (uid {status.st_uid}). "
            "Run as that user, or pass another --data-dir."
        )


def require_only_root_can_replace(path: Path) -> None:
    for step in _steps_to(path):
        status = step.lstat()
        writers = stat.S_IWOTH | (stat.S_IWGRP if status.st_gid != 0 else 0)
        # In a sticky folder such as /tmp, only an entry's owner can replace it.
        mode_is_harmless = stat.S_ISLNK(status.st_mode) or status.st_mode & stat.S_ISVTX
        if status.st_uid != 0 or (status.st_mode & writers and not mode_is_harmless):
            raise SetupError(
                f"root will not use {path}, because another user can change {step}. "
                "Run as an ordinary user, or pass a --bin-dir that only root can change."
            )


def _steps_to(existing: Path) -> Iterator[Path]:
    """Every folder and link on the way. The path exists, so its links form no loop."""
    for step in (existing, *existing.parents):
        yield step
        if step.is_symlink():
            yield from _steps_to(step.parent / step.readlink())


@contextmanager
def short_path_to(folder: Path) -> Iterator[Path]:
    """A name for `folder` that suits socket addresses, and is the same on every start."""
    if FIT_FOR_SOCKETS.fullmatch(str(folder)):
        yield folder
        return
    link = _link_to(folder)
    links = link.parent
    try:
        make_private_dir(links)
    except SetupError:
        raise SetupError(
            f"{folder} can't be used in a socket's address, and {links}, where a shorter name "
            "would go, is not this user's folder. Remove it, or pass a short, plain --data-dir."
        ) from None
    with opened(links) as descriptor:
        # systemd's cleaner of old temporary files passes over a locked folder.
        fcntl.flock(descriptor, fcntl.LOCK_SH)
        link.unlink(missing_ok=True)
        link.symlink_to(folder)
        try:
            yield link
        finally:
            link.unlink(missing_ok=True)


def forget_short_path_to(folder: Path) -> None:
    """Removes the short path of a folder whose server was killed, and will not start again."""
    link = _link_to(folder)
    with suppress(FileNotFoundError):
        require_own_dir(link.parent)
        link.unlink()


def _link_to(folder: Path) -> Path:
    # Not in TMPDIR, which may itself be too long.
    name = hashlib.sha256(os.fsencode(folder)).hexdigest()[:24]
    return Path(f"/tmp/fanfold-{os.geteuid()}", name)
