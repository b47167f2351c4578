import pytest


@pytest.fixture
def site(site):
    site.http_encoding = "json"
    return site
