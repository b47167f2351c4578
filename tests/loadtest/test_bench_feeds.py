"""The benchmark's measure of named feeds: its data, and that its checks can fail."""

import re
from statistics import mean

import pytest

from fanfold_loadtest.bench import truth
from fanfold_loadtest.bench.data.named_feeds import NamedFeeds
from fanfold_loadtest.bench.data.prose import Prose
from fanfold_loadtest.bench.measures import feeds
from fanfold_loadtest.bench.plan import Plan
from fanfold_loadtest.bench.queries import queries_made


@pytest.fixture
def plan(tmp_path):
    return Plan(measures=(), scale=0, rounds=1, graph=None, work_dir=tmp_path, reports=tmp_path)


def test_a_readers_keywords_are_in_some_posts_and_not_in_most():
    prose = Prose()
    keywords = prose.keywords()
    muted = re.compile(rf"\b({'|'.join(keywords)})\b", re.IGNORECASE)

    assert len(set(keywords)) == 100
    assert 0.03 < mean(bool(muted.search(text)) for text in prose.texts()[:1_000]) < 0.3


def test_the_readers_and_the_lists_are_as_the_targets_state(plan):
    data = NamedFeeds(plan)

    assert {len(set(authors)) for authors in data.listed.values()} == {500}
    for reader in data.muting:
        assert len({it for feed_ids in data.followed[reader].values() for it in feed_ids}) == 20
    assert not set(data.plain) & {*data.followed, *data.keywords}
    assert not set(data.members) & set(data.keywords)


@pytest.mark.extended
@pytest.mark.timeout(600)
async def test_a_query_a_wrong_page_and_a_short_filtered_page_are_all_noticed(plan):
    async with feeds.serving(plan) as (stub, loads):
        postgres = stub.server.stores.postgres
        loads = {name: load.only([0, 1]) for name, load in loads.items()}

        assert await queries_made(loads["private_group"]) > 0
        for name, load in loads.items():
            await feeds.check(stub, name, load)
        assert await queries_made(loads["private_group"]) == 0

        await stub.closed_loop(loads["filtered"], seconds=0.1)
        await stub.closed_loop(loads["filtered"]._replace(label="on no post"), seconds=0.1)
        assert stub.full_shares[0] > stub.full_shares[1] == 0

        # Behind the server's back, so that its cached posts differ from the tables.
        await postgres.execute("UPDATE fanfold.posts SET text = text || ' more' WHERE text <> ''")
        for name, load in loads.items():
            with pytest.raises(truth.WrongPage, match=f"{name} page"):
                await feeds.check(stub, name, load)
