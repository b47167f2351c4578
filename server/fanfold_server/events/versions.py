"""The highest `source_version` that has been applied to each thing of a user's."""

from collections.abc import Collection, Mapping, Sequence
from enum import StrEnum

from fanfold_server.infra.postgres.database import Connection, queries

_SQL = queries(__file__)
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
    # The versions of these two are in store/histories.py.
    FOLLOW = "follow"  # an account's number
    PRIVACY = "privacy"  # 0
    # A follow's affinity and `close_friend`. Only store/live_writes.py has it.
    AFFINITY = "affinity"  # an account's number


ABOUT_AN_ACCOUNT = Thing.FOLLOW, Thing.AFFINITY, Thing.BLOCK, Thing.MUTE
ABOUT_A_POST_ID = Thing.CREATED, Thing.DELETED, Thing.TEXT, Thing.PAYLOAD, Thing.ATTACHMENTS

# An owner, a thing and its subject.
Key = tuple[int, Thing, str]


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


async def versioned(
    connection: Connection, thing: Thing, pairs: Sequence[tuple[int, int]]
) -> set[tuple[int, int]]:
    """Of these (owner, subject), those that have any version."""
    if not pairs:
        return set()
    rows = await connection.fetch(_SQL["versioned"], *zip(*pairs, strict=True), thing)
    return {(owner, subject) for owner, subject in rows}


async def states(connection: Connection, keys: Collection[Key]) -> dict[Key, tuple[str, int]]:
    """A digest of each thing's state, and its highest version, or else one below NONE."""
    rows = await connection.fetch(_SQL["states"], *zip(*keys, strict=True)) if keys else []
    return {
        (owner, Thing(thing), subject): (state, at) for owner, thing, subject, state, at in rows
    }


async def replace(connection: Connection, steps: Mapping[Key, Sequence[Sequence[object]]]) -> None:
    """Gives each thing these (version, action, value) steps in place of its own."""
    if rows := [(*key, *step) for key, its_steps in steps.items() for step in its_steps]:
        await connection.execute(_SQL["clear_histories"], *zip(*steps, strict=True))
        await connection.execute(_SQL["add_steps"], *zip(*rows, strict=True))
