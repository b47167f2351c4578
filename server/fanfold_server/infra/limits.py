"""Limits on any text or batch. A failure names its field, and never repeats the value."""

from fanfold_server.infra.errors import InvalidArgument

MAX_ID_BYTES = 128
MAX_IMPORT_BATCH = 50_000
MAX_AFFINITY = 1_000_000


def storable(field: str, value: str, max_bytes: int) -> str:
    if len(value if value.isascii() else value.encode()) > max_bytes:
        raise InvalidArgument(field, f"must be at most {max_bytes:,} bytes of UTF-8")
    if "\0" in value:
        raise InvalidArgument(field, "must not contain a NUL character")
    return value
