import pytest

from fanfold_server.infra.postgres.migrate import migrations
from tests.deploy.installation import feed, settle
from tests.deploy.pages import runbook

pytestmark = pytest.mark.extended
READERS = ["ann", "bo", "cy"]
SETTINGS = {"celebrity_threshold": 3, "refresh_rate": 0, "outbox_cache_seconds": 0}


def items(client):
    return {reader: list(client.iter_home_feed(reader)) for reader in READERS}


def test_a_dump_restored_into_an_empty_database_gives_the_same_feeds(installation):
    (dump,) = runbook("Backup")
    restore, check = runbook("Restore")

    with installation.server(**SETTINGS) as client:
        client.import_follows([(reader, "star") for reader in READERS])
        client.import_follows([("ann", "bakery"), ("bo", "bakery")])
        for n in range(15):
            client.create_post("star", "Pulled.", post_id=f"star-{n}")
            client.create_post("bakery", "Pushed.", post_id=f"bakery-{n}")
        client.delete_post("bakery", "bakery-3")
        client.react("ann", "star-14")
        client.mute("bo", "star")
        settle(client)
        before, token = items(client), client.get_home_feed("ann").next_page_token
        installation.shell().run(dump)

        # Redis learns of these, and the dump does not.
        client.create_post("bakery", "Too late.")
        client.delete_post("star", "star-14")
        client.unfollow("bo", "bakery")
        settle(client)
        assert all(items(client)[reader] != before[reader] for reader in READERS)

    installation.postgres_url = installation.new_database()
    typed = installation.shell()
    typed.run(restore)
    with installation.server(**SETTINGS) as client:
        assert items(client) == before
        assert [len(before[reader]) for reader in READERS] == [29, 14, 15]
        assert list(client.get_home_feed("ann", page_token=token).items) == before["ann"][20:]

        typed.run(check)
        client.follow("newcomer", "bakery")
        client.create_post("bakery", "Open again.", post_id="again")
        settle(client)
        assert feed(client, "ann")[0] == feed(client, "newcomer")[0] == "again"

        version, after_the_upgrade = runbook("Upgrade")
        assert typed.run(version) == f"{max(migrations())}\n"
        typed.run(after_the_upgrade)
    assert (installation.folder / "fanfold.dump").stat().st_mode & 0o077 == 0
