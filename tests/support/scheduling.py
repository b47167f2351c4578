"""The order of the test files, and how parallel workers share them out."""

from collections import defaultdict

import pytest
from xdist.scheduler import LoadFileScheduling

# The files under each of these go to one worker, so that it alone starts or builds what they need.
_SHARED_SET_UP = {
    "tests/jobs/": "Kafka",
    "tests/media/": "SeaweedFS",
    "tests/gateways/": "Go",
    "tests/loadtest/test_bench": "Go",
}


class _Scheduling(LoadFileScheduling):
    def _split_scope(self, nodeid):
        shared = (name for start, name in _SHARED_SET_UP.items() if nodeid.startswith(start))
        return next(shared, None) or super()._split_scope(nodeid)


def pytest_xdist_make_scheduler(config, log):
    # Otherwise xdist would begin with the files that have the most tests.
    config.option.loadscopereorder = False
    return _Scheduling(config, log)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Puts the slowest files first, so that no worker is left alone with one at the end.

    A file is taken to be slow if it asks for more time, or else if many of its tests use the
    databases. Those that use `served` come last, since that server polls until the run ends.
    """
    files = defaultdict(list)
    for item in items:
        files[item.path].append(item)

    def rank(tests):
        limits = [mark.args[0] for test in tests for mark in test.iter_markers("timeout")]
        uses_served = any("served" in test.fixturenames for test in tests)
        database_tests = sum("urls" in test.fixturenames for test in tests)
        return -max(limits, default=0), uses_served, -database_tests

    items[:] = [test for tests in sorted(files.values(), key=rank) for test in tests]
