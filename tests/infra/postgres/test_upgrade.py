"""A database that release 0.1.0 wrote, at schema version 3."""

from pathlib import Path

import pytest

from fanfold.v1 import feed_pb2 as pb
from fanfold_server.infra.errors import SetupError
from fanfold_server.infra.postgres.migrate import migrations
from tests.infra.postgres.released_writes import WRITES
from tests.support.site import code_of, ids

# Of Ann's first page of two, before the pending writes.
_PAGE_TOKEN = (
    "ARordStWYAAAGit1K0AQAAcaK3UrQBAABwAAAAEAAAAAAAAAAAAAAAAaK3UrVmAAAAAAAAAAAAAAAPjmz4ZN12nrjwdR6P"
    "quHaI"
)
_UNNAMED = "8195a249-9e25-4a7b-b91d-d6f93e7b475e"
_STATE = """
SELECT ARRAY(SELECT position FROM fanfold.jobs WHERE state = 'pending' ORDER BY 1),
       ARRAY(SELECT (position, revision) FROM fanfold.posts ORDER BY 1)
"""
_ROWS = Path(__file__).with_name("schema3.sql").read_text()


async def store_as_released(sql):
    await sql.execute("""
        CREATE SCHEMA fanfold;
        CREATE TABLE fanfold.migrations (
            version integer PRIMARY KEY, apply_time timestamptz NOT NULL DEFAULT now()
        );
        INSERT INTO fanfold.migrations VALUES (1), (2), (3)
    """)
    for version in (1, 2, 3):
        await sql.execute(migrations()[version])
    await sql.execute(_ROWS)


async def test_it_opens_with_its_request_ids_jobs_tokens_and_feeds(site):
    await store_as_released(site.sql)
    before = await site.sql.fetchrow(_STATE)

    # With no worker, since a janitor would forget request IDs that are so old.
    api = await site.start(celebrity_threshold=2, run_workers=False)

    assert await site.sql.fetchval("SELECT count(*) FROM fanfold.migrations") == len(migrations())
    for number, (method, fields) in enumerate(WRITES):
        if fields.get("author_id") != "leaver":
            await api.call(method, request_id=str(number), **fields)
    assert await site.sql.fetchrow(_STATE) == before
    assert await code_of(api.post("bakery", text="Other", request_id="6")) == "INVALID_ARGUMENT"

    await site.start(celebrity_threshold=2)
    assert (await api.call("WaitForFanout")).set_aside_jobs == 0

    assert await api.scroll("ann") == [_UNNAMED, "spelt", "tour", "rye"]
    assert await api.scroll("bob") == ["again"]
    assert await api.scroll("cat") == []
    assert ids(await api.home("ann", page_token=_PAGE_TOKEN)) == ["rye"]
    rye = (await api.call("GetPost", post_id="rye")).post
    assert (rye.text, rye.attachments[0].url) == ("Dark rye", "https://cdn.example/rye.jpg")
    assert (rye.counts.reactions, rye.counts.replies) == (1, 1)
    tour = await api.counts("tour")
    assert (dict(tour.reactions_by_kind), tour.reposts) == ({"wow": 1}, 1)
    assert not await api.can_get("farewell") and not await api.can_get("secret", "bob")
    asked = await api.relate("GetRelationship", "bob", "diary")
    assert asked.following == pb.FOLLOW_STATE_REQUESTED
    assert (await api.relate("GetRelationship", "star", "cat")).blocking

    await api.delete("bakery", "spelt", source_version=1)
    await api.post("bakery", "typo", source_version=2)
    await api.post("star", "encore")
    await api.call("WaitForFanout")
    assert await api.scroll("ann") == ["encore", _UNNAMED, "tour", "rye"]


async def test_it_is_not_migrated_while_the_older_release_runs(site):
    await store_as_released(site.sql)
    await site.sql.execute(
        "INSERT INTO fanfold.processes VALUES (gen_random_uuid(), now(), 'infinity', '{}', '{}')"
    )

    with pytest.raises(SetupError, match=r"stop its servers and workers \(1 still running"):
        await site.start()

    assert await site.sql.fetchval("SELECT max(version) FROM fanfold.migrations") == 3
