"""Loads the keys that verify JWTs, and ties each to one algorithm."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import jwt
import structlog
from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import load_pem_public_key
from pydantic import SecretStr

from fanfold_server.infra.errors import SetupError

log = structlog.get_logger()

MIN_SECRET_BYTES = 32
MIN_RSA_BITS = 2_048

_RSA_ALGORITHMS = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512")
_ALGORITHMS_BY_CURVE = {"secp256r1": "ES256", "secp384r1": "ES384", "secp521r1": "ES512"}
_PEM_BLOCK = re.compile(rb"-----BEGIN ([A-Z ]+)-----.+?-----END \1-----", re.DOTALL)
_UNREADABLE = (jwt.PyJWTError, UnsupportedAlgorithm, ValueError, TypeError, KeyError)


@dataclass(frozen=True)
class JwtKey:
    material: Any = field(repr=False)
    algorithm: str
    key_id: str | None = None

    def may_have_signed(self, header: Mapping[str, Any]) -> bool:
        return header.get("alg") == self.algorithm and (
            self.key_id is None or header.get("kid") in (None, self.key_id)
        )


class _Unusable(Exception):
    """A key cannot be used. The text completes a sentence that begins with the setting's name."""


def shared_secret(secret: SecretStr) -> JwtKey:
    material = secret.get_secret_value().encode(errors="surrogateescape")
    if len(material) < MIN_SECRET_BYTES:
        raise SetupError(f"bad setting jwt_secrets: each needs {MIN_SECRET_BYTES} bytes or more")
    try:
        jwt.get_algorithm_by_name("HS256").prepare_key(material)
    except jwt.InvalidKeyError:
        raise SetupError("bad setting jwt_secrets: a public key goes in jwt_keys_file") from None
    return JwtKey(material, "HS256")


def keys_at_start(data: bytes) -> list[JwtKey]:
    """Loads `jwt_keys_file` at start-up, and tells the operator of any key that cannot be used."""
    with _explained("jwt_keys_file"):
        keys = _pem_keys(data) or [_from_jwk(jwk) for jwk in _signing_jwks(json.loads(data))]
        if not keys:
            raise _Unusable("holds no signing key")
        return keys


def replacement_keys(data: bytes) -> list[JwtKey]:
    with _explained("jwt_keys_file"):
        return _pem_keys(data) or usable_keys("jwt_keys_file", json.loads(data))


def usable_keys(setting: str, jwks: Any) -> list[JwtKey]:
    """Skips the keys that cannot be used.

    If one such key made the whole set be refused, the previous set would stay in force, along with
    any key that has since been revoked.
    """
    keys = []
    with _explained(setting):
        for jwk in _signing_jwks(jwks):
            try:
                with _explained(setting):
                    keys.append(_from_jwk(jwk))
            except SetupError as error:
                log.warning("a JWT key is left out", cause=str(error))
    return keys


@contextmanager
def _explained(setting: str) -> Iterator[None]:
    try:
        yield
    except _Unusable as problem:
        raise SetupError(f"{setting} {problem}") from None
    except _UNREADABLE:
        raise SetupError(f"{setting} is neither PEM public keys nor a JWKS") from None


def _pem_keys(data: bytes) -> list[JwtKey]:
    return [_from_pem(block[1], block[0]) for block in _PEM_BLOCK.finditer(data)]


def _from_pem(label: bytes, block: bytes) -> JwtKey:
    if b"PRIVATE" in label:
        raise _Unusable("must hold only public keys")
    if label == b"CERTIFICATE":
        return _tied(x509.load_pem_x509_certificate(block).public_key())
    return _tied(load_pem_public_key(block))


def _signing_jwks(jwks: Any) -> list[dict[str, Any]]:
    """Picks out the signing keys, since providers publish encryption keys in the same set."""
    return [jwk for jwk in map(dict, jwks["keys"]) if jwk.get("use", "sig") == "sig"]


def _from_jwk(jwk: dict[str, Any]) -> JwtKey:
    if "d" in jwk or "k" in jwk:
        raise _Unusable("must hold only public keys")
    stated = jwk.pop("alg", None)
    return _tied(jwt.PyJWK(jwk).key, stated, jwk.get("kid"))


def _tied(key: object, stated: str | None = None, key_id: str | None = None) -> JwtKey:
    fitting: tuple[str, ...]
    if isinstance(key, rsa.RSAPublicKey) and key.key_size >= MIN_RSA_BITS:
        fitting = _RSA_ALGORITHMS
    elif isinstance(key, ec.EllipticCurvePublicKey) and key.curve.name in _ALGORITHMS_BY_CURVE:
        fitting = (_ALGORITHMS_BY_CURVE[key.curve.name],)
    elif isinstance(key, ed25519.Ed25519PublicKey):
        fitting = ("EdDSA",)
    else:
        raise _Unusable(
            f"holds a key that is not RSA of {MIN_RSA_BITS:,} bits or more, P-256, P-384, P-521 "
            "or Ed25519"
        )
    if stated and stated not in fitting:
        raise _Unusable("holds a key whose `alg` does not fit its type")
    return JwtKey(key, stated or fitting[0], key_id)
