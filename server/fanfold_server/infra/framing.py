"""Protobuf's framing, which joins stored bytes into a reply without parsing them."""

from functools import lru_cache


def frame(body: bytes, field: int = 1) -> bytes:
    """Encodes the bytes as a length-delimited field. Its number must be under 16."""
    return header(field, len(body)) + body


@lru_cache(maxsize=16_384)
def header(field: int, length: int) -> bytes:
    encoded = bytearray([field << 3 | 2])
    while length >= 0x80:
        encoded.append(length & 0x7F | 0x80)
        length >>= 7
    encoded.append(length)
    return bytes(encoded)


def end_of_frame(data: bytes, start: int) -> int:
    at, length, shift = start + 1, 0, 0
    while data[at] >= 0x80:
        length |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
    return at + 1 + (length | data[at] << shift)
