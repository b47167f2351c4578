"""Finds who is calling, from the `authorization` header."""

import re
from collections.abc import Iterable
from hashlib import sha256
from typing import Any

from fanfold_server.api.auth.access import Scope
from fanfold_server.api.auth.user_tokens import EndUser, UserTokens, invalid_credential
from fanfold_server.infra.errors import SetupError, Unauthenticated
from fanfold_server.infra.settings import Settings

MIN_KEY_LENGTH = 32
MAX_CREDENTIAL_LENGTH = 4_096

# Printable ASCII but the space, and the comma that separates keys in a variable.
_KEY = re.compile(rf"[!-+\--~]{{{MIN_KEY_LENGTH},{MAX_CREDENTIAL_LENGTH}}}")


class Callers:
    """Looks credentials up by their digest, so that the time taken reveals nothing about a key."""

    def __init__(self, settings: Settings, user_tokens: UserTokens | None) -> None:
        self._scopes_by_digest = _api_keys(settings)
        self._user_tokens = user_tokens

    def identify(self, metadata: Iterable[Any]) -> frozenset[Scope] | EndUser:
        credential = _bearer(metadata)
        digest = sha256(credential).digest()
        if scopes := self._scopes_by_digest.get(digest):
            return scopes
        if self._user_tokens is None or len(credential) > MAX_CREDENTIAL_LENGTH:
            raise invalid_credential()
        return self._user_tokens.user(credential, digest)


def _bearer(metadata: Iterable[tuple[str, str]]) -> bytes:
    for name, value in metadata:
        if name == "authorization" and value[:7].lower() == "bearer ":
            return value[7:].encode(errors="replace").strip()
    raise Unauthenticated(
        "CREDENTIAL_MISSING", "send an API key or a JWT, as `authorization: Bearer ...`"
    )


def _api_keys(settings: Settings) -> dict[bytes, frozenset[Scope]]:
    keys_by_scope = {
        Scope.READ: settings.read_keys,
        Scope.WRITE: settings.write_keys,
        Scope.ADMIN: settings.admin_keys,
    }
    scopes_by_digest: dict[bytes, frozenset[Scope]] = {}
    for scope, keys in keys_by_scope.items():
        for number, key in enumerate(keys, 1):
            if not _KEY.fullmatch(key.get_secret_value()):
                raise SetupError(
                    f"bad setting {scope}_keys: key {number} must be {MIN_KEY_LENGTH} to "
                    f"{MAX_CREDENTIAL_LENGTH:,} printable ASCII characters, with no space or "
                    "comma; `openssl rand -hex 32` makes one"
                )
            digest = sha256(key.get_secret_value().encode()).digest()
            scopes_by_digest[digest] = scopes_by_digest.get(digest, frozenset()) | {scope}
    return scopes_by_digest
