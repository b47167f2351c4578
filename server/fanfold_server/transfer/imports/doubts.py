"""Accounts that are *in doubt*: private only because an import could not read their rows."""

from collections.abc import Collection, Mapping

from fanfold_server.events import live_writes, versions
from fanfold_server.events.users import Account
from fanfold_server.events.versions import Thing
from fanfold_server.transfer.imports import progress
from fanfold_server.transfer.imports.batch import Batch
from fanfold_server.transfer.records import UserRecord


async def settle_doubts(
    batch: Batch,
    records: Mapping[int, UserRecord],
    stored: Mapping[str, Account],
    existed: Collection[str],
) -> dict[int, UserRecord]:
    """A corrected row that says nothing of privacy makes such an account public again."""
    connection = batch.connection
    keys = {user_id: (account.number, 0) for user_id, account in stored.items()}
    in_doubt = {it.user_id for it in records.values() if it.in_doubt}
    was_public = [it for it in in_doubt if it not in existed or not stored[it].private]
    await progress.add_doubts(connection, [stored[it].number for it in was_public])
    sound = {keys[it] for it in keys.keys() - in_doubt if it in existed and stored[it].private}
    # An account that this same import made private stays so.
    sound -= await batch.restricted(Thing.PRIVACY, sound)
    ended = await progress.end_doubts(connection, [number for number, _ in sound])
    settled = {(number, 0) for number in ended}
    settled.difference_update(await versions.versioned(connection, Thing.PRIVACY, list(settled)))
    settled -= (await live_writes.times(connection, Thing.PRIVACY, list(settled))).keys()
    return {
        at: it._replace(private=False) if it.private is None and keys[it.user_id] in settled else it
        for at, it in records.items()
    }
