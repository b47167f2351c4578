"""`import_follows`, which the clients build on ImportRecords."""

import pytest
from grpc import StatusCode

from fanfold import AsyncClient, FanfoldError, ImportFollowsResult
from fanfold.v1.admin_pb2 import ImportedFollow


def test_follows_are_imported_from_pairs_or_messages(client, reader, bakery):
    client.block(bakery, troll := f"troll-of-{bakery}")
    pairs = [(reader, bakery), (reader, bakery), (reader, reader), (troll, bakery)]

    result = client.import_follows(iter([*pairs, ImportedFollow(user_id=bakery, target_id=reader)]))

    assert result == ImportFollowsResult(loaded=2, duplicates=1, self_follows=1, refused=1)
    assert [follow.user_id for follow in client.iter_followers(bakery)] == [reader]
    assert client.import_follows([]) == ImportFollowsResult(0, 0, 0, 0)


def test_one_bad_pair_or_too_many_refuse_the_whole_batch(client, reader, bakery):
    too_many = [(reader, bakery)] * 50_001
    one_bad = [(reader, bakery), (reader, "")]
    for follows, field in [(one_bad, "follows[1].target_id"), (too_many, "records.follows")]:
        with pytest.raises(FanfoldError) as failed:
            client.import_follows(follows)

        error = failed.value
        assert (error.code, error.reason) == (StatusCode.INVALID_ARGUMENT, "INVALID_FIELD")
        assert (error.field, error.address) == (field, client.address)
        assert error.message.startswith(field)
    with pytest.raises(FanfoldError, match="NOT_FOUND"):
        client.get_user(reader)


async def test_the_async_client_imports_in_the_same_way(served, reader, bakery):
    async with AsyncClient(served.address) as client:
        with pytest.raises(FanfoldError, match=r"follows\[1\]\.user_id"):
            await client.import_follows([(reader, bakery), ("", bakery)])

        assert await client.import_follows([(reader, bakery)]) == ImportFollowsResult(1, 0, 0, 0)
