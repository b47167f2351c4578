"""Moderating, and times at which things end by themselves."""

from datetime import UTC, datetime, timedelta

from tests.support.clock import REAL_MS, set_clock


async def moderate(api, state, **fields):
    return (await api.call("Moderate", state=f"MODERATION_STATE_{state}", **fields)).moderation


def in_hours(hours):
    return datetime.now(UTC) + timedelta(hours=hours)


async def let_hours_pass(site, hours, *apis):
    """Any other server learns the new time at its next poll."""
    await set_clock(site, f"{REAL_MS} + {hours * 3_600_000}")
    for api in apis:
        await api.parts.caches.cluster.poll()
