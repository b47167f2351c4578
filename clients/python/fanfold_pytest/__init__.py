"""Fixtures that pytest finds by itself once this package is installed.

Every pytest run loads this. It stands apart from `fanfold`, so that gRPC is not imported until a
test asks for a fixture.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from fanfold import Client


@pytest.fixture(scope="session")
def fanfold_address() -> Iterator[str]:
    """One throwaway Fanfold server for the whole run."""
    from fanfold.testing import ephemeral_server

    with ephemeral_server() as address:
        yield address


@pytest.fixture
def fanfold_client(fanfold_address: str) -> Iterator["Client"]:
    """A client of that server, which has just been emptied."""
    from fanfold import Client

    # The environment's TLS settings are meant for the app's real server.
    with Client(fanfold_address, use_tls=False) as client:
        client.reset()
        yield client
