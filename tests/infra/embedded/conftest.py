import asyncio
import shutil
import tempfile
from pathlib import Path

import pytest

from fanfold_server.infra.embedded.services import embedded_services
from fanfold_server.infra.settings import Settings


def embedded_settings(data_dir):
    return Settings(data_dir=data_dir, postgres_url=None, redis_url=None)


@pytest.fixture(scope="session")
def initialised_data_dir(tmp_path_factory):
    async def start_and_stop(settings):
        async with embedded_services(settings):
            return settings.data_dir

    settings = embedded_settings(tmp_path_factory.mktemp("initialised"))
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        yield runner.run(start_and_stop(settings))
    shutil.rmtree(settings.data_dir)


@pytest.fixture
def new_settings(tmp_path):
    """For a data folder that does not exist yet."""
    yield embedded_settings(tmp_path / "data")
    shutil.rmtree(tmp_path)


@pytest.fixture
def stopped_settings(new_settings, initialised_data_dir):
    """For a copy of a data folder that has been used, which saves running initdb."""
    shutil.copytree(initialised_data_dir, new_settings.data_dir)
    return new_settings


@pytest.fixture
def public_dir():
    """Unlike tmp_path, this is within reach of root's children, and its path is short."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        Path(name).chmod(0o755)
        yield Path(name)
