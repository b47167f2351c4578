"""Parallel workers each list the tests, and the whole run is refused if their lists differ."""

import os
import subprocess
import sys

import pytest


def listed_tests(root, hash_seed):
    listing = subprocess.run(
        [sys.executable, "-m", "pytest", "--collect-only", "--quiet"],
        cwd=root,
        env=os.environ | {"PYTHONHASHSEED": hash_seed},
        capture_output=True,
        text=True,
        check=True,
    )
    return [line for line in listing.stdout.splitlines() if line.startswith("tests/")]


@pytest.mark.extended
def test_names_and_order_of_tests_depend_on_neither_the_clock_nor_chance(pytestconfig):
    first = listed_tests(pytestconfig.rootpath, "1")
    assert first
    assert listed_tests(pytestconfig.rootpath, "2") == first
