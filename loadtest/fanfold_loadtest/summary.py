"""Reduces a run's samples to its figures."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from fanfold_loadtest.samples import Samples, Tally
from fanfold_loadtest.schedule import HOME_READS, PROFILE_READS, Load


@dataclass(frozen=True)
class Spread:
    p50: float
    p95: float
    p99: float
    max: float


@dataclass(frozen=True)
class Row:
    offered: int
    offered_rate: float
    achieved_rate: float
    failed: int
    empty: int
    degraded: int
    not_modified: int
    latency_ms: Spread | None


@dataclass(frozen=True)
class Summary:
    load: Load
    calls: dict[str, Row]
    home_reads: Row
    profile_reads: Row
    errors: dict[str, int]
    fanout_lag_seconds: Spread | None
    send_delay_ms: Spread | None
    viral_read_rate: float
    generator_cores: float


def summarise(samples: Samples, load: Load) -> Summary:
    viral_start, viral_end = load.viral_window
    return Summary(
        load=load,
        calls={str(kind): _row([tally], load) for kind, tally in samples.calls.items()},
        home_reads=_row([samples.calls[kind] for kind in HOME_READS], load),
        profile_reads=_row([samples.calls[kind] for kind in PROFILE_READS], load),
        errors=samples.errors,
        fanout_lag_seconds=spread(samples.fanout_lags_seconds),
        send_delay_ms=spread(samples.send_delays_ms),
        viral_read_rate=samples.viral_reads / (viral_end - viral_start),
        generator_cores=samples.generator_cpu_seconds / load.seconds,
    )


def spread(values: Sequence[float]) -> Spread | None:
    """Computes percentiles by nearest rank, so that each figure is one of the samples."""
    if not (ordered := sorted(values)):
        return None
    ranks = (math.ceil(len(ordered) * percent / 100) for percent in (50, 95, 99, 100))
    return Spread(*(ordered[rank - 1] for rank in ranks))


def _row(tallies: Sequence[Tally], load: Load) -> Row:
    offered = sum(tally.offered for tally in tallies)
    return Row(
        offered=offered,
        offered_rate=offered / load.seconds,
        achieved_rate=sum(tally.achieved for tally in tallies) / load.seconds,
        failed=sum(tally.failed for tally in tallies),
        empty=sum(tally.empty for tally in tallies),
        degraded=sum(tally.degraded for tally in tallies),
        not_modified=sum(tally.not_modified for tally in tallies),
        latency_ms=spread([ms for tally in tallies for ms in tally.latencies_ms]),
    )
