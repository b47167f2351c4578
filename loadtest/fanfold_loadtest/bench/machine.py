"""The hardware and the versions that a run's figures belong to."""

import os
import platform
import re
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import psutil

_PACKAGES = ("fanfold", "grpcio", "protobuf", "redis", "hiredis", "asyncpg", "uvloop")


def describe() -> dict[str, object]:
    return {
        "processor": _processor(),
        "cores": os.cpu_count(),
        "memory_gib": round(psutil.virtual_memory().total / 2**30, 1),
        "system": platform.platform(),
        "python": platform.python_version(),
        **{name: version(name) for name in _PACKAGES},
    }


def _processor() -> str:
    with suppress(OSError):
        if found := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text("utf-8")):
            return found[1]
    return platform.processor() or platform.machine()
