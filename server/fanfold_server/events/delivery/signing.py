"""Signs a webhook's requests by the Standard Webhooks scheme."""

from base64 import b64decode
from collections.abc import Sequence
from datetime import UTC, datetime

from pydantic import SecretStr
from standardwebhooks import Webhook

from fanfold_server.infra.errors import SetupError

# The least that the scheme allows.
_SECRET_BYTES = 24
# Random bytes are never this repetitive, but a placeholder such as "AAAA…" is.
_DISTINCT_BYTES = 8
_ADVICE = 'Make one with: echo "whsec_$(openssl rand -base64 32)"'


class Signer:
    def __init__(self, secrets: Sequence[SecretStr]) -> None:
        if not secrets:
            raise SetupError(f"webhook_url needs a secret in webhook_secrets. {_ADVICE}")
        self._keys = [Webhook(_decode(secret.get_secret_value())) for secret in secrets]

    def headers(self, message_id: str, body: bytes) -> dict[str, str]:
        """With a signature for each secret, so a receiver that knows any one can verify it."""
        now = datetime.now(UTC)
        return {
            "webhook-id": message_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": " ".join(key.sign(message_id, now, body) for key in self._keys),
        }


def _decode(secret: str) -> bytes:
    """The library would skip any character that is not base64, and accept a key of one byte."""
    encoded = secret.removeprefix("whsec_")
    try:
        key = b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    except ValueError:
        key = b""
    if len(key) < _SECRET_BYTES or len(set(key)) < _DISTINCT_BYTES:
        raise SetupError(
            f"each of webhook_secrets must be whsec_ and then at least {_SECRET_BYTES} random "
            f"bytes in base64. {_ADVICE}"
        )
    return key
