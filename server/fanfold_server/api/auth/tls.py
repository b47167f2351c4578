"""The listener's certificate. It is checked here, since gRPC would only say that it cannot bind."""

import grpc
from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from fanfold_server.infra.errors import SetupError
from fanfold_server.infra.setting_files import Reloading, parse_certificates
from fanfold_server.infra.settings import Settings


def load_tls(settings: Settings) -> grpc.ServerCredentials | None:
    if not (settings.tls_cert_file or settings.tls_key_file or settings.tls_client_ca_file):
        return None
    if not (settings.tls_cert_file and settings.tls_key_file):
        raise SetupError("TLS needs both tls_cert_file and tls_key_file")
    paths = {"tls_cert_file": settings.tls_cert_file, "tls_key_file": settings.tls_key_file}
    if settings.tls_client_ca_file:
        paths["tls_client_ca_file"] = settings.tls_client_ca_file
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
