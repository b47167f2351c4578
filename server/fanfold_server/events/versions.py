"""The highest `source_version` that has been applied to each thing of a user's."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from enum import StrEnum

from fanfold_server.infra.postgres.database import Connection, columns, queries

_SQL = queries(__file__)
# Below every version.
NONE = -1
HIGHEST = 2**63 - 1


class Thing(StrEnum):
    """Stored, with their subjects."""

    CREATED = "created"  # a post's ID, as for the next six
    DELETED = "deleted"
    TEXT = "text"
    PAYLOAD = "payload"
    ATTACHMENTS = "attachments"
    LABELS = "labels"
    MENTIONS = "mentioned_user_ids"
    REPOSTED = "reposted"  # a post's position, as for the next two
    UNREPOSTED = "unreposted"
    REACTION = "reaction"
    FEATURES = "features"  # a post's position, or 0 for the user's own
    USER_PAYLOAD = "user_payload"  # 0
    BLOCK = "block"  # an account's number, as for the next
    MUTE = "mute"
    KEYWORD = "keyword"  # its digest
    # The owner of these three is a feed's account.
    FEED_PAYLOAD = "feed_payload"  # 0, as for the next
    POST_POLICY = "post_policy"
    ITEM = "item"  # a post's position
    # The versions of these two are in graph/histories.py.
    FOLLOW = "follow"  # an account's number
    PRIVACY = "privacy"  # 0
    # A follow's affinity, `close_friend` and `hide_reposts`. Only live_writes.py has it.
    AFFINITY = "affinity"  # an account's number


ABOUT_AN_ACCOUNT = Thing.FOLLOW, Thing.AFFINITY, Thing.BLOCK, Thing.MUTE
ABOUT_A_POST_ID = (
    *(Thing.CREATED, Thing.DELETED),
    *(Thing.TEXT, Thing.PAYLOAD, Thing.ATTACHMENTS, Thing.LABELS, Thing.MENTIONS),
)

# An owner, a thing and its subject.
Key = tuple[int, Thing, str]


class Versions:
    """The versions of the things that one transaction changes. Their owners must be locked.

    A thing must be loaded before it is asked about.
    """

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._highest: dict[Key, int] = {}
        self._changed: set[Key] = set()

    async def load(self, things: Iterable[tuple[int, Thing, str | int]]) -> None:
        keys = {(owner, thing, str(subject)) for owner, thing, subject in things}
        if new := [key for key in keys if key not in self._highest]:
            found = await self._connection.fetchval(_SQL["highest"], *columns(new, 3), NONE)
            self._highest.update(zip(new, found, strict=True))

    def highest(self, owner: int, thing: Thing, subject: str | int) -> int:
        return self._highest[owner, thing, str(subject)]

    def claim(self, owner: int, thing: Thing, subject: str | int, version: int) -> bool:
        """False if this version, or a higher one, has been applied."""
        if is_higher := version > self.highest(owner, thing, subject):
            self._set((owner, thing, str(subject)), version)
        return is_higher

    def forget(self, owner: int, thing: Thing, subject: str | int) -> int:
        """Returns the version that it had."""
        version = self.highest(owner, thing, subject)
        self._set((owner, thing, str(subject)), NONE)
        return version

    async def store(self) -> None:
        if rows := [(*key, self._highest[key]) for key in self._changed]:
            await self._connection.execute(_SQL["store"], *columns(rows, 4), NONE)

    def _set(self, key: Key, version: int) -> None:
        self._highest[key] = version
        self._changed.add(key)


async def claimed(
    connection: Connection, asked: Sequence[tuple[int, Thing, str | int]]
) -> set[int]:
    """The indexes of those that have any version."""
    if not asked:
        return set()
    owners, things, subjects = zip(*asked, strict=True)
    return set(await connection.fetchval(_SQL["claimed"], owners, things, list(map(str, subjects))))


async def versioned(
    connection: Connection, thing: Thing, pairs: Collection[tuple[int, int]]
) -> set[tuple[int, int]]:
    """Of these (owner, subject), those that have any version."""
    if not pairs:
        return set()
    rows = await connection.fetch(_SQL["versioned"], *columns(pairs, 2), thing)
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
