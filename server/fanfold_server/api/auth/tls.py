"""The listeners' certificate. It is checked here, since gRPC would only say that it cannot bind."""

import ssl
from pathlib import Path
from typing import Any

import grpc
from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from fanfold_server.infra.errors import SetupError
from fanfold_server.infra.setting_files import Reloading, parse_certificates
from fanfold_server.infra.settings import Settings


def load_tls(settings: Settings) -> grpc.ServerCredentials | None:
    if not (paths := _paths(settings)):
        return None
    files = Reloading(paths, _configuration)
    in_use = files.current()

    def renewed() -> grpc.ServerCertificateConfiguration | None:
        """gRPC calls this before each handshake. Returning None keeps the current certificate."""
        nonlocal in_use
        before, in_use = in_use, files.current()
        return None if in_use is before else in_use

    return grpc.dynamic_ssl_server_credentials(
        in_use,
        renewed,  # type: ignore[arg-type]
        require_client_authentication=bool(settings.tls_client_ca_file),
    )


def load_https(settings: Settings) -> ssl.SSLContext | None:
    if not (paths := _paths(settings)):
        return None
    files = Reloading(paths, lambda *_: _ssl_context(*paths.values()))

    class Renewed(ssl.SSLContext):
        """The event loop takes one context for good, and calls this for each connection."""

        def wrap_bio(self, *arguments: Any, **options: Any) -> ssl.SSLObject:
            return files.current().wrap_bio(*arguments, **options)

    return Renewed(ssl.PROTOCOL_TLS_SERVER)


def _paths(settings: Settings) -> dict[str, Path]:
    names = ("tls_cert_file", "tls_key_file", "tls_client_ca_file")
    paths = {name: path for name in names if (path := getattr(settings, name))}
    if paths and not (settings.tls_cert_file and settings.tls_key_file):
        raise SetupError("TLS needs both tls_cert_file and tls_key_file")
    return paths


def _ssl_context(chain: Path, key: Path, client_cas: Path | None = None) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        # With no password given, an encrypted key would make OpenSSL ask at the terminal.
        context.load_cert_chain(chain, key, password="")
        if client_cas:
            context.load_verify_locations(client_cas)
            context.verify_mode = ssl.CERT_REQUIRED
    except OSError as error:
        raise SetupError(f"the TLS files cannot serve HTTPS: {error.strerror}") from None
    return context


def _configuration(
    chain: bytes, key: bytes, client_cas: bytes | None = None
) -> grpc.ServerCertificateConfiguration:
    _check_pair(parse_certificates("tls_cert_file", chain)[0], key)
    if client_cas is not None:
        parse_certificates("tls_client_ca_file", client_cas)
    return grpc.ssl_server_certificate_configuration([(key, chain)], client_cas)


def _check_pair(certificate: x509.Certificate, pem: bytes) -> None:
    try:
        key = load_pem_private_key(pem, password=None)
    except TypeError:
        raise SetupError("tls_key_file is encrypted; give a key with no passphrase") from None
    except (ValueError, UnsupportedAlgorithm):
        raise SetupError("tls_key_file holds no PEM private key") from None
    if key.public_key() != certificate.public_key():
        raise SetupError("tls_key_file is not the key of the first certificate in tls_cert_file")
