"""The highest `source_version` that has been applied to each thing of a user's."""

from collections.abc import Sequence
from enum import StrEnum

from fanfold_server.store.database import Connection, queries

_SQL = queries("versions")
# Below every version.
NONE = -1
HIGHEST = 2**63 - 1


class Thing(StrEnum):
    """Stored, with their subjects."""

    CREATED = "created"  # a post's ID, as for the next four
    DELETED = "deleted"
    TEXT = "text"
    PAYLOAD = "payload"
    ATTACHMENTS = "attachments"
    REPOSTED = "reposted"  # a post's position, as for the next two
    UNREPOSTED = "unreposted"
    REACTION = "reaction"
    FEATURES = "features"  # a post's position, or 0 for the user's own
    BLOCK = "block"  # an account's number, as for the next
    MUTE = "mute"


async def claim(
    connection: Connection, owner: int, thing: Thing, subject: str | int, version: int
) -> bool:
    """False if this version, or a higher one, has been applied."""
    return bool(await connection.fetchval(_SQL["claim"], owner, thing, str(subject), version))


async def highest(connection: Connection, owner: int, thing: Thing, subject: str | int) -> int:
    version: int | None = await connection.fetchval(_SQL["highest"], owner, thing, str(subject))
    return NONE if version is None else version


async def forget(connection: Connection, owner: int, thing: Thing, subject: str | int) -> int:
    """Returns the version that it had."""
    version: int | None = await connection.fetchval(_SQL["forget"], owner, thing, str(subject))
    return NONE if version is None else version


async def claimed(
    connection: Connection, asked: Sequence[tuple[int, Thing, str | int]]
) -> set[int]:
    """The indexes of those that have any version."""
    if not asked:
        return set()
    owners, things, subjects = zip(*asked, strict=True)
    return set(await connection.fetchval(_SQL["claimed"], owners, things, list(map(str, subjects))))
