"""The service against the model: seeded and quick here, and at length in `make test-model`."""

import os

import pytest

from tests.model.runs import servers, take_steps, time_limit_seconds

STEPS = int(os.environ.get("MODEL_STEPS", "1500"))


@pytest.mark.timeout(time_limit_seconds(STEPS))
@pytest.mark.extended
@pytest.mark.parametrize("layout", ["packed", "zset"])
def test_the_service_agrees_with_the_model(urls, layout):
    with servers(urls, layout) as (loop, driver):
        take_steps(loop, driver, STEPS)
