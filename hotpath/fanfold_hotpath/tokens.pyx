"""Signs and checks the opaque tokens that clients hold.

    URL-safe base64 of | version: 1 | payload | signature: 16 |

The signature also covers the *context*: the token's purpose, and the request fields that it is tied
to. The context is not in the token, so the request must supply it again.
"""

from base64 import urlsafe_b64decode
from binascii import b2a_base64
from hashlib import blake2b, sha256
from hmac import compare_digest

from cryptography.hazmat.primitives.ciphers.aead import AESSIV

cdef enum:
    MAX_CHARACTERS = 32_768
    SIGNATURE_BYTES = 16

cdef bytes VERSION = b"\x01"
cdef bytes URL_SAFE = bytes.maketrans(b"+/", b"-_")


class ForgedToken(Exception):
    def __init__(self, field):
        self.field = field


cdef class Signer:
    def __cinit__(self, bytes key not None):
        self.keyed = blake2b(key=key, digest_size=SIGNATURE_BYTES)
        # Its key comes from a signature that is never given out.
        self.cipher = AESSIV(sha256(self.token_of(b"", ("cipher key",))).digest())

    def sign(self, bytes payload not None, *context):
        return self.token_of(payload, context).decode()

    def verify(self, str field, str token not None, *context):
        return self.payload_of(field, token, context)

    cdef bytes token_of(self, bytes payload, tuple context):
        cdef bytes bound_to = "\0".join(context).encode()
        signature = self.keyed.copy()
        signature.update(b"%d:%b%b%b" % (len(bound_to), bound_to, VERSION, payload))
        return b2a_base64(VERSION + payload + signature.digest()).translate(URL_SAFE, b"=\n")

    cdef bytes payload_of(self, str field, str token, tuple context):
        """Only the very string that was given out for this context is accepted."""
        cdef bytes signed, payload
        try:
            if len(token) <= MAX_CHARACTERS:
                signed = urlsafe_b64decode(token + "==")
                payload = signed[1 : max(1, len(signed) - SIGNATURE_BYTES)]
                if compare_digest(self.token_of(payload, context), token.encode()):
                    return payload
        except ValueError:
            pass
        raise ForgedToken(field)
