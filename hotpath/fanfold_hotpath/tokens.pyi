from cryptography.hazmat.primitives.ciphers.aead import AESSIV

class ForgedToken(Exception):
    # The request's field that held it.
    field: str

class Signer:
    # For a payload that the client must not read.
    cipher: AESSIV

    def __init__(self, key: bytes) -> None: ...
    def sign(self, payload: bytes, *context: str) -> str: ...
    def verify(self, field: str, token: str, *context: str) -> bytes:
        """The payload. Raises ForgedToken for any string but the one that `sign` gave."""
