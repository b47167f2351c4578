"""Keys, tokens and certificates, made afresh for each run."""

import secrets
import time

import jwt

KEYS = {scope: secrets.token_hex(16) for scope in ("read", "write", "admin")}
JWT_SECRET = secrets.token_hex(32)
AUTH = {"jwt_secrets": JWT_SECRET} | {f"{scope}_keys": key for scope, key in KEYS.items()}


def token_for(subject, key=JWT_SECRET, algorithm="HS256", headers=None, **claims):
    """A claim that is None is left out."""
    claims = {"sub": subject, "exp": int(time.time()) + 3600} | claims
    claims = {name: value for name, value in claims.items() if value is not None}
    return jwt.encode(claims, key, algorithm, headers)


def bearer(credential):
    return [("authorization", f"Bearer {credential}")] if credential else []


class Certificates:
    """Each method returns settings, or the client's options."""

    def __init__(self, authority, folder):
        self._authority = authority
        self._folder = folder
        folder.mkdir(exist_ok=True)
        self.ca = folder / "ca.pem"
        authority.cert_pem.write_to_path(self.ca)

    def server(self, name="127.0.0.1"):
        return dict(zip(["tls_cert_file", "tls_key_file"], self._issue(name), strict=True))

    def client(self):
        pair = self._issue("gateway.test")
        return dict(zip(["client_cert_file", "client_key_file"], pair, strict=True))

    def _issue(self, name):
        leaf = self._authority.issue_cert(name)
        cert, key = self._folder / f"{name}.pem", self._folder / f"{name}.key"
        leaf.cert_chain_pems[0].write_to_path(cert)
        leaf.private_key_pem.write_to_path(key)
        return cert, key
