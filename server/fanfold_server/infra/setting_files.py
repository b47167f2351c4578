"""Reads the key and certificate files that settings name, and follows them as they are replaced."""

import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Generic, TypeVar

import structlog
from cryptography import x509

from fanfold_server.infra.errors import SetupError

T = TypeVar("T")

log = structlog.get_logger()

RECHECK_SECONDS = 1


class Reloading(Generic[T]):
    """What `parse` makes of some files. It takes their contents, and may raise `SetupError`.

    At start, a bad file is an error. Later it may be only half written, so the last good value
    stays in use. The files are read at most once a second, whatever callers send.
    """

    def __init__(
        self,
        paths_by_setting: Mapping[str, Path],
        parse: Callable[..., T],
        parse_replacement: Callable[..., T] | None = None,
    ) -> None:
        self._paths_by_setting = paths_by_setting
        self._parse_replacement = parse_replacement or parse
        self._contents = self._read()
        self._value = parse(*self._contents)
        self._read_at = time.monotonic()
        self._problem = ""
        # gRPC asks for the certificate from its own threads.
        self._lock = threading.Lock()

    def current(self) -> T:
        """The same object, until the files change."""
        if time.monotonic() - self._read_at >= RECHECK_SECONDS:
            with self._lock:
                self._reload()
                self._read_at = time.monotonic()
        return self._value

    def _reload(self) -> None:
        try:
            if (contents := self._read()) != self._contents:
                self._contents = contents
                self._value = self._parse_replacement(*contents)
                self._problem = ""
                log.info("reloaded", settings=list(self._paths_by_setting))
        except SetupError as error:
            if str(error) != self._problem:
                self._problem = str(error)
                log.warning("a changed file is unusable, so the old one stays", cause=self._problem)

    def _read(self) -> list[bytes]:
        return [_read(setting, path) for setting, path in self._paths_by_setting.items()]


def _read(setting: str, path: Path) -> bytes:
    try:
        content = path.read_bytes()
    except OSError as error:
        # Not the path: it may be a key that was pasted in its place.
        raise SetupError(f"cannot read {setting}: {error.strerror}") from None
    # A PEM parser would accept the complete blocks of a half-written file, and ignore the rest.
    if content.count(b"-----BEGIN ") != content.count(b"-----END "):
        raise SetupError(f"{setting} is cut short")
    return content


def parse_certificates(setting: str, pem: bytes) -> list[x509.Certificate]:
    try:
        return x509.load_pem_x509_certificates(pem)
    except ValueError:
        raise SetupError(f"{setting} holds no PEM certificate") from None
