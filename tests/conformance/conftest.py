"""Every test in this folder runs over gRPC, and over HTTP in binary and in JSON."""

import pytest

from tests.api.auth.credentials import AUTH


@pytest.fixture(params=["grpc", "http-proto", "http-json"])
def site(site, request):
    site.http_encoding = request.param.partition("-")[2]
    return site


@pytest.fixture
async def guarded(site):
    return await site.start(can_reset=True, **AUTH)
