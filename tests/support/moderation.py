"""Moderating, and times at which things end by themselves."""

import time

from tests.support.clock import REAL_MS, set_clock

_SECONDS = 600


async def moderate(api, state, **fields):
    return await api.call("Moderate", state=f"MODERATION_STATE_{state}", **fields)


def soon():
    """An `expire_time` that only `let_it_expire` reaches."""
    return {"seconds": int(time.time()) + _SECONDS}


async def let_it_expire(site):
    """Servers learn the new time at their next poll."""
    await set_clock(site, f"{REAL_MS} + {(_SECONDS + 1) * 1000}")
