"""Tokens whose numbers the caller must not learn, such as those of notifications and reactions.

A number can tell who acted or when, even if the act is hidden from the user. So these tokens are
encrypted as well as signed, and no two are alike.
"""

import os
import struct
from collections.abc import Sequence

from fanfold_hotpath.tokens import Signer

_NONCE_BYTES = 8


def seal(signer: Signer, numbers: Sequence[int], *context: str) -> str:
    plain = os.urandom(_NONCE_BYTES) + struct.pack(f">{len(numbers)}Q", *numbers)
    return signer.sign(signer.cipher.encrypt(plain, None), *context)


def unseal(signer: Signer, field: str, token: str, *context: str) -> list[int]:
    plain = signer.cipher.decrypt(signer.verify(field, token, *context), None)
    return [number for (number,) in struct.iter_unpack(">Q", plain[_NONCE_BYTES:])]
