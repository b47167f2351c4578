"""Judges an imported block, mute or muted keyword against the one that is stored."""

import time

from fanfold_server.events.live_writes import Pair
from fanfold_server.graph.hides import Period
from fanfold_server.infra.errors import Conflict, NewerWrite
from fanfold_server.transfer.imports.batch import Batch, LiveWrites


def takes_effect(
    batch: Batch,
    at: int,
    noun: str,
    given: Period,
    stored: Period | None,
    key: Pair,
    live: LiveWrites,
) -> bool:
    """Otherwise the record at this index is a duplicate, or has been refused."""
    if key in live.versioned or _has_ended(given):
        return False
    # One that was lifted may have been made again.
    if stored and stored.end == given.end:
        return True
    if live.came_after(key, given.start):
        batch.tally.refuse(at, NewerWrite(f"{'changed' if stored else 'lifted'} this {noun}"))
    elif stored and not (_has_ended(stored) or batch.options.overwrite):
        batch.tally.refuse(at, Conflict(f"this {noun} is stored with another expire_time"))
    return at not in batch.tally.refused


def _has_ended(period: Period) -> bool:
    return period.end is not None and period.end <= time.time() * 1e6
