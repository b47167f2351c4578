import pytest
import trustme

from tests.api.auth.credentials import AUTH, Certificates


@pytest.fixture
async def guarded(site):
    return await site.start(**AUTH)


@pytest.fixture
def certificates(tmp_path):
    return Certificates(trustme.CA(), tmp_path)
