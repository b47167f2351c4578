import uuid
from contextlib import closing

import pytest

from fanfold import AsyncClient, Client
from tests.client.proxy import Proxy


@pytest.fixture
def reader():
    return f"reader-{uuid.uuid4()}"


@pytest.fixture
def bakery():
    return f"bakery-{uuid.uuid4()}"


@pytest.fixture
def client(served):
    with Client(served.address) as client:
        yield client


@pytest.fixture
async def async_client(served):
    async with AsyncClient(served.address) as client:
        yield client


@pytest.fixture
def proxy(served):
    with closing(Proxy(served.address)) as proxy:
        yield proxy


@pytest.fixture
def proxied(proxy):
    with Client(proxy.address) as client:
        yield client
