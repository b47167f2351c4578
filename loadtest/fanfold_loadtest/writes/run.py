"""Takes the measures in turn. One that fails costs only its own rows."""

import grpc

from fanfold_loadtest.bench.stores import stage
from fanfold_loadtest.errors import CannotRun
from fanfold_loadtest.writes import report
from fanfold_loadtest.writes.measures import calls, delivery, imports, reads
from fanfold_loadtest.writes.plan import Plan
from fanfold_loadtest.writes.turns import Row
from fanfold_server.infra.errors import SetupError

_MEASURES = {
    tuple(calls.LOADS): calls.measure,
    tuple(delivery.LAYOUTS): delivery.measure,
    tuple(imports.KINDS): imports.measure,
    tuple(reads.PAGES_PER_TURN): reads.measure,
}
NAMES = tuple(name for names in _MEASURES for name in names)


async def take(plan: Plan) -> list[Row]:
    """Returns the rows that passed their checks."""
    rows: list[Row] = []
    report.write(rows, plan)
    for names, measure in _MEASURES.items():
        if asked := [name for name in names if name in plan.rows]:
            with stage(", ".join(asked)):
                try:
                    async for row in measure(plan, asked):
                        rows.append(row)
                        report.write(rows, plan)
                except (CannotRun, SetupError, OSError, grpc.RpcError) as error:
                    print(f"  failed: {error}", flush=True)
    return rows
