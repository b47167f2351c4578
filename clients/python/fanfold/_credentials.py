"""The client's token and certificates. No error here repeats a value, which may be a secret."""

import os
import re
import ssl
from collections.abc import Mapping
from pathlib import Path

import grpc

File = str | os.PathLike[str] | None

_FILE_OPTIONS = ("server_ca_file", "client_cert_file", "client_key_file")
_SWITCH = {
    **dict.fromkeys(["1", "true", "t", "yes", "y", "on"], True),
    **dict.fromkeys(["0", "false", "f", "no", "n", "off"], False),
}


def variable(option: str) -> str:
    return os.environ.get(f"FANFOLD_{option.upper()}", "")


def call_metadata(token: str | None) -> tuple[tuple[str, str], ...]:
    token = (variable("token") if token is None else token).strip()
    # gRPC's own complaint about a bad header would quote it.
    if not re.fullmatch(r"[!-~]*", token):
        raise ValueError("token must be printable ASCII, with no space")
    return (("authorization", f"Bearer {token}"),) if token else ()


class Tls:
    """The client's certificate files, as they were when last read."""

    def __init__(self, paths: Mapping[str, str | os.PathLike[str]]) -> None:
        # The process may change its folder before they are read again.
        self._paths = {name: Path(path).absolute() for name, path in paths.items()}
        self._contents: list[bytes | None] = []
        self._load()

    def renew(self) -> bool:
        """Rereads the files, and says whether `credentials` changed.

        Half-replaced files are ignored.
        """
        try:
            return self._load()
        except (ValueError, OSError):
            return False

    def _load(self) -> bool:
        paths = self._paths
        contents = [_read(name, paths[name]) if name in paths else None for name in _FILE_OPTIONS]
        if contents == self._contents:
            return False
        _check(*map(paths.get, _FILE_OPTIONS))
        ca, cert, key = self._contents = contents
        self.credentials = grpc.ssl_channel_credentials(ca, key, cert)
        return True


def tls_from(
    use_tls: bool | None, server_ca_file: File, client_cert_file: File, client_key_file: File
) -> Tls | None:
    given = dict(
        zip(_FILE_OPTIONS, (server_ca_file, client_cert_file, client_key_file), strict=True)
    )
    paths = {name: path for name in given if (path := given[name] or variable(name))}
    if use_tls is None:
        # A variable never turns off the TLS that an argument asks for.
        use_tls = any(given.values()) or _switch("use_tls", default=bool(paths))
    return Tls(paths) if use_tls else None


def _switch(option: str, default: bool) -> bool:
    text = variable(option).lower()
    if text and text not in _SWITCH:
        raise ValueError(f"FANFOLD_{option.upper()} must be true or false")
    return _SWITCH.get(text, default)


def _read(option: str, path: str | os.PathLike[str]) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise ValueError(f"cannot read {option}: {error.strerror}") from None


def _check(ca: File, cert: File, key: File) -> None:
    """With a bad file, gRPC would only report that the server is unavailable."""
    if bool(cert) != bool(key):
        raise ValueError("mutual TLS needs both client_cert_file and client_key_file")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        if ca:
            context.load_verify_locations(ca)
    except ssl.SSLError:
        raise ValueError("server_ca_file holds no PEM certificate") from None
    try:
        if cert:
            # With no password at all, OpenSSL would prompt for one.
            context.load_cert_chain(cert, key, password="")
    except ssl.SSLError:
        raise ValueError(
            "client_cert_file and client_key_file must be a PEM certificate and its unencrypted key"
        ) from None
