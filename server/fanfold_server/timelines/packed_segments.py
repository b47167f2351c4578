"""Outboxes, profiles and a post's replies: the newest entries, as a run in one string."""

from fanfold_server.infra.redis.client import Redis, Script

_INSERT = Script(__file__, "segment_insert")

LIFETIME_SECONDS = 30 * 24 * 3600


async def insert(redis: Redis, key: bytes, entry: bytes, cap: int) -> None:
    """Never creates the run: one entry would pass for the whole of it."""
    await redis.run(_INSERT, [key], entry, cap)
