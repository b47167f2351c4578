import pytest

from tests.faults.holds import Hold


@pytest.fixture
async def hold(site, monkeypatch):
    """Makes holds, and lets them all go before the site's servers stop."""
    made = []

    def make(owner, name, *arguments, **options):
        made.append(Hold(getattr(owner, name), *arguments, **options))
        monkeypatch.setattr(owner, name, made[-1].stand_in())
        return made[-1]

    yield make
    for each in made:
        each.release()
