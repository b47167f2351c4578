"""Limits on any text or batch. A failure names its field, and never repeats the value."""

import time

from fanfold_server.infra.errors import InvalidArgument

MAX_ID_BYTES = 128
MAX_IMPORT_BATCH = 50_000
MAX_AFFINITY = 1_000_000
MAX_REQUEST_BYTES = 16 << 20
# gRPC's default limit, less room for the framing, the indexes and the errors of a batch.
MAX_REPLY_BYTES = (4 << 20) - (64 << 10)


def storable(field: str, value: str, max_bytes: int) -> str:
    if len(value if value.isascii() else value.encode()) > max_bytes:
        raise InvalidArgument(field, f"must be at most {max_bytes:,} bytes of UTF-8")
    if "\0" in value:
        raise InvalidArgument(field, "must not contain a NUL character")
    return value


def require_in_future(expire_microseconds: int | None) -> None:
    """It is checked when a write is made, so that a late retry is still recognised as one."""
    if expire_microseconds is not None and expire_microseconds <= time.time() * 1e6:
        raise InvalidArgument("expire_time", "must be in the future")
