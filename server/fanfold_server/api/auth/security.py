"""What protects a listener, and whether that is enough for its address."""

import ssl
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address
from urllib.parse import urlsplit

import grpc

from fanfold_server.api.auth.callers import Callers
from fanfold_server.api.auth.published_keys import PublishedKeys
from fanfold_server.api.auth.tls import load_https, load_tls
from fanfold_server.api.auth.user_tokens import UserTokens
from fanfold_server.infra.errors import SetupError
from fanfold_server.infra.settings import Settings

_UNPROTECTED: dict[str, object] = {
    **dict.fromkeys(["read_keys", "write_keys", "admin_keys", "jwt_secrets"], ()),
    **dict.fromkeys(["jwt_keys_file", "jwt_keys_url", "jwt_issuer", "jwt_audience"]),
    **dict.fromkeys(["tls_cert_file", "tls_key_file", "tls_client_ca_file"]),
}


@dataclass(frozen=True)
class Security:
    tls: grpc.ServerCredentials | None
    https: ssl.SSLContext | None
    # None means that auth is off, and anyone who can connect may call.
    callers: Callers | None
    # A warning for the operator, if the server may start but is not fully protected.
    warning: str | None
    # The listener keeps these up to date.
    published_keys: PublishedKeys | None


def load_security(settings: Settings) -> Security:
    tls, user_tokens = load_tls(settings), _user_tokens(settings)
    has_auth = user_tokens or settings.read_keys or settings.write_keys or settings.admin_keys
    callers = Callers(settings, user_tokens) if has_auth else None
    warning = None
    if "*" in settings.http_origins and not callers:
        raise SetupError("http_origins can be * only with API keys or JWT keys")
    for listen in filter(None, [settings.listen, settings.http_listen]):
        if is_loopback(listen):
            continue
        if not (callers or settings.tls_client_ca_file):
            if not settings.insecure:
                raise SetupError(
                    f"{listen} is not a loopback address, and no auth is set. Set API "
                    "keys, JWT keys or tls_client_ca_file; or pass --insecure to let anyone who "
                    "can connect read and change everything"
                )
            warning = "no auth: anyone who can connect can read and change everything"
        elif tls is None:
            warning = "no TLS: API keys and JWTs will cross the network in the clear"
    https = load_https(settings) if settings.http_listen else None
    return Security(tls, https, callers, warning, user_tokens.published if user_tokens else None)


def without_auth_or_tls(settings: Settings) -> Settings:
    return settings.model_copy(update=_UNPROTECTED)


def is_loopback(listen: str) -> bool:
    """Judges by the text alone, since any name other than localhost could resolve to anything."""
    host = listen.rpartition(":")[0]
    try:
        # With no brackets, gRPC would read the port as the end of an IPv6 address.
        if host.startswith("[") and host.endswith("]"):
            address = IPv6Address(host[1:-1])
            return (address.ipv4_mapped or address).is_loopback
        return IPv4Address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _user_tokens(settings: Settings) -> UserTokens | None:
    if settings.jwt_keys_url and not _is_tamper_proof(settings.jwt_keys_url):
        raise SetupError("jwt_keys_url must be an https URL, or an http one on a loopback address")
    if settings.jwt_secrets or settings.jwt_keys_file or settings.jwt_keys_url:
        return UserTokens(settings)
    if settings.jwt_issuer or settings.jwt_audience:
        raise SetupError(
            "jwt_issuer and jwt_audience need jwt_secrets, jwt_keys_file or jwt_keys_url"
        )
    return None


def _is_tamper_proof(url: str) -> bool:
    """Whether keys from this URL are safe in transit.

    Anyone who could swap them could act as any user.
    """
    try:
        parts = urlsplit(url)
        address = parts.netloc if parts.port else f"{parts.netloc}:80"
    except ValueError:
        return False
    return parts.scheme == "https" or is_loopback(address)
