"""Fixtures that pytest finds by itself once this package is installed."""

from collections.abc import Iterator

import pytest

from fanfold import Client
from fanfold.testing import ephemeral_server


@pytest.fixture(scope="session")
def fanfold_address() -> Iterator[str]:
    """One throwaway Fanfold server for the whole run."""
    with ephemeral_server() as address:
        yield address


@pytest.fixture
def fanfold_client(fanfold_address: str) -> Iterator[Client]:
    """A client of that server, which has just been emptied."""
    with Client(fanfold_address) as client:
        client.reset()
        yield client
