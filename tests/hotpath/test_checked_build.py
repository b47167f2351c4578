"""The checked build ends the process at a read out of bounds.

`make test-checked` runs this folder's tests on that build, and says so with BOUNDS_CHECKED.
"""

import os
import shutil
import signal
import subprocess
import sys

import pytest

from fanfold_hotpath import merge
from tests.support.processes import ROOT, environment

# A module that is built as the rest are, and has a fault for each kind of check.
_FAULTS = """
from fanfold_hotpath.spans cimport read_u32, span_of

def read_a_span(Py_ssize_t at):
    return read_u32(span_of(b"12345678"), at)

def read_an_array(Py_ssize_t at):
    cdef int numbers[5]
    numbers[:] = [1, 2, 3, 4, 5]
    return numbers[at]

def read_a_list(Py_ssize_t at):
    cdef list numbers = [1, 2, 3, 4, 5]
    return numbers[at]
"""


def test_the_server_runs_on_compiled_code():
    assert merge.__file__.endswith(".so")


def test_bounds_are_checked_in_the_checked_build_alone():
    assert merge.BOUNDS_CHECKED is bool(os.environ.get("BOUNDS_CHECKED"))


@pytest.mark.extended
def test_the_checked_build_notices_each_kind_of_read_out_of_bounds(tmp_path):
    shutil.copy(ROOT / "setup.py", tmp_path)
    other_modules = shutil.ignore_patterns("*.so", "*.pyx")
    shutil.copytree(ROOT / "hotpath", tmp_path / "hotpath", ignore=other_modules)
    (tmp_path / "hotpath/fanfold_hotpath/faults.pyx").write_text(_FAULTS)
    env = environment(checked_build=1) | {"PYTHONPATH": str(tmp_path / "hotpath")}

    def python(*arguments, cwd=ROOT):
        return subprocess.run([sys.executable, *arguments], cwd=cwd, env=env).returncode

    def status_of(call):
        no_core_file = "import resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0))"
        return python("-c", f"{no_core_file}; from fanfold_hotpath.faults import *; {call}")

    assert python("setup.py", "--quiet", "build_ext", "--build-lib", "hotpath", cwd=tmp_path) == 0

    assert status_of("read_a_span(4), read_an_array(4), read_a_list(4)") == 0
    assert status_of("read_a_span(5)") == -signal.SIGABRT
    assert status_of("read_an_array(5)") in (-signal.SIGILL, -signal.SIGTRAP)
    assert status_of("read_a_list(5)") == 1
