"""Decides whether a run held the service level.

Degraded, `not_modified` and empty replies, and the fan-out lag, are reported but fail no run. The
generator's delay in sending a call is part of that call's latency, so when the report shows a large
one, look at the generator or the machine first.
"""

from fanfold_loadtest.summary import Summary

READ_OBJECTIVE_MS = 120
LEAST_ACHIEVED_SHARE = 0.95
HOT_READ_RATE = 100


def problems_in(summary: Summary, objective_ms: float) -> list[str]:
    """Lists the run's problems. The list is empty if the run passes."""
    problems = []
    if summary.home_reads.latency_ms is None:
        problems.append("no home feed was read")
    for name, reads in (("home-feed", summary.home_reads), ("profile", summary.profile_reads)):
        if reads.latency_ms and (p99 := reads.latency_ms.p99) >= objective_ms:
            problems.append(f"{name} p99 is {p99:.1f} ms; it must be under {objective_ms:g} ms")
    problems += [f"{count} failed ({error})" for error, count in summary.errors.items()]
    problems += [
        f"{kind} achieved {row.achieved_rate:.2f}/s of the {row.offered_rate:.2f}/s offered"
        for kind, row in summary.calls.items()
        if row.achieved_rate < row.offered_rate * LEAST_ACHIEVED_SHARE
    ]
    if summary.viral_read_rate <= HOT_READ_RATE < summary.load.viral_rate:
        problems.append(f"the viral post was read at only {summary.viral_read_rate:.0f}/s")
    return problems
