"""Reads the benchmark's measured costs."""

import json
from dataclasses import dataclass, fields
from enum import StrEnum
from pathlib import Path
from typing import Any

from fanfold_server.infra.errors import SetupError

PACKAGED = Path(__file__).with_name("capacity_costs.json")

_MAX_FILE_BYTES = 16 * 2**20
_MAX_COST = 10**9


class Layout(StrEnum):
    ZSET = "zset"
    PACKED = "packed"


@dataclass(frozen=True)
class Costs:
    """The measured costs of one timeline layout."""

    page_server_us: float
    page_redis_us: float
    batched_page_server_us: float
    batched_page_redis_us: float
    post_server_us: float
    post_postgres_us: float
    cold_read_us: float
    delivery_worker_us: float
    delivery_redis_us: float
    delivery_postgres_us: float
    entry_bytes: float
    viewer_bytes: float
    post_bytes: float


def load_costs(path: Path | None, layout: Layout) -> tuple[Costs, str | None]:
    """The costs in a bench.json or a bare `costs` object, and their machine if it is named."""
    path = path or PACKAGED
    report = _read_json(path)
    measured = report.get("costs", report) if isinstance(report, dict) else None
    if not isinstance(measured, dict):
        raise SetupError(f"{path} holds no costs; give a bench.json from `make bench`")
    _check(measured, path)
    costs = Costs(*(measured[key] for key in _keys(layout)))
    return costs, _describe(report.get("machine"))


def _keys(layout: Layout) -> list[str]:
    names = (field.name for field in fields(Costs))
    return [f"{n}_{layout}" if n.startswith(("delivery_", "entry_")) else n for n in names]


def _read_json(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_FILE_BYTES + 1)
    except OSError as error:
        raise SetupError(f"cannot read {path}: {error.strerror}") from None
    if len(data) > _MAX_FILE_BYTES:
        raise SetupError(f"{path} is too large to be a bench.json")
    try:
        return json.loads(data)
    except (ValueError, RecursionError) as error:
        raise SetupError(f"{path} is not valid JSON: {error}") from None


def _check(measured: dict[str, Any], path: Path) -> None:
    keys = dict.fromkeys(key for layout in Layout for key in _keys(layout))
    if missing := [key for key in keys if measured.get(key) is None]:
        raise SetupError(f"{path} lacks {', '.join(missing)}; a full `make bench` measures all")
    for key in keys:
        # Compare types exactly, since True is an int. NaN fails the range check.
        if type(measured[key]) not in (int, float) or not 0 <= measured[key] <= _MAX_COST:
            raise SetupError(f"{key} in {path} must be a number from 0 to {_MAX_COST:,}")


def _describe(machine: Any) -> str | None:
    match machine:
        case {"processor": processor, "cores": cores, "memory_gib": memory_gib}:
            return f"{processor}, {cores} cores, {memory_gib} GiB"
        case _:
            return None
