"""Decides when an installation is well again."""

import asyncio
import time

from fanfold import AsyncClient, FanfoldError
from fanfold_loadtest.chaos.calls import DEADLINE_SECONDS, Tally

# Longer than a call's deadline, so that a hung call cannot be mistaken for a calm period.
CALM_SECONDS = DEADLINE_SECONDS + 0.5
_MAX_LAG_SECONDS = 1
_POLL_SECONDS = 0.1


async def recovered_at(client: AsyncClient, tally: Tally) -> float:
    """Waits for a calm period, and returns when the trouble before it ended.

    Trouble is an error, a degraded reply or fan-out lag. The time is never earlier than this call.
    """
    tally.note_trouble("the fault")
    while time.monotonic() - tally.last_trouble < CALM_SECONDS:
        if not await _fan_out_keeps_up(client):
            tally.note_trouble("fan-out lag")
        await asyncio.sleep(_POLL_SECONDS)
    return tally.last_trouble


async def _fan_out_keeps_up(client: AsyncClient) -> bool:
    try:
        status = await client.get_status()
    except FanfoldError:
        return False
    (lag,) = (level for level in status.service_levels if level.name == "fanout_lag")
    return lag.value < _MAX_LAG_SECONDS
