"""The keywords that users mute. The page builder's keywords.pyx finds them in posts."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from fanfold.v1.admin_pb2 import EVENT_TYPE_KEYWORD_MUTED, EVENT_TYPE_KEYWORD_UNMUTED
from fanfold_hotpath.keywords import fold
from fanfold_server.events.changes import Change, NewJob, Write
from fanfold_server.events.reports import LogEvent
from fanfold_server.events.transaction import Transaction, record
from fanfold_server.events.types import FollowsChanged
from fanfold_server.events.versions import Thing
from fanfold_server.graph.hides import Period
from fanfold_server.infra.errors import FailedPrecondition
from fanfold_server.infra.limits import require_in_future
from fanfold_server.infra.postgres.database import Connection, columns, queries
from fanfold_server.timelines.followers import Cursor

_SQL = queries(__file__)
MAX_KEYWORD_BYTES = 256
# Searching a text costs up to this much for each of its words.
MAX_KEYWORD_WORDS = 32

# A user's number, and a keyword's digest.
KeywordKey = tuple[int, int]


class Muted(NamedTuple):
    keyword: str
    period: Period


class Listed(NamedTuple):
    keyword: str
    create_time: datetime
    tiebreak: int
    expire_time: datetime | None


@dataclass
class SetKeyword(Change):
    """Mutes a keyword, or lifts that."""

    keyword: str
    is_muted: bool
    # When a timed mute ends, in microseconds since 1970.
    ends: int | None = None

    @staticmethod
    async def apply(transaction: Transaction, writes: "Sequence[Write[SetKeyword]]") -> None:
        connection, versions = transaction.connection, transaction.versions
        keys = {it: (it.user.number, digest_of(it.change.keyword)) for it in writes}
        muted, counts = await load(connection, set(keys.values()))
        await versions.load(
            (user, Thing.KEYWORD, digest)
            for write, (user, digest) in keys.items()
            if write.version is not None
        )
        changed: dict[KeywordKey, Muted | None] = {}
        for write, key in keys.items():
            (user, digest), old = key, changed.get(key, muted.get(key))
            event, new = FollowsChanged([write.user_id]), write.change.after(old)
            write.confirm(event)
            if write.earlier or write.user.deleted:
                continue
            with write:
                if write.version is None:
                    write.change.judge(transaction, key, counts[user] if old is None else 0)
                    if old and new != old:
                        transaction.keep_from_imports(user, Thing.KEYWORD, digest)
                elif not versions.claim(user, Thing.KEYWORD, digest, write.version):
                    continue
                if new != old:
                    changed[key] = new
                    counts[user] += bool(new) - bool(old)
                    write.emit(event)
                    kind = EVENT_TYPE_KEYWORD_MUTED if new else EVENT_TYPE_KEYWORD_UNMUTED
                    write.log(LogEvent(kind, write.user_id))
        await store(connection, changed)

    def content(self) -> tuple[object, ...]:
        return "keyword", self.keyword, self.is_muted, self.ends

    def after(self, old: Muted | None) -> Muted | None:
        period = Period(old.period.start if old else None, self.ends)
        return Muted(self.keyword, period) if self.is_muted else None

    def judge(self, transaction: Transaction, key: KeywordKey, others: int) -> None:
        require_in_future(self.ends)
        if not self.is_muted:
            transaction.keep_from_imports(key[0], Thing.KEYWORD, key[1])
        elif others >= (most := transaction.settings.max_muted_keywords):
            message = f"a user can mute at most {most:,} keywords"
            raise FailedPrecondition("TOO_MANY_KEYWORDS", message)


def digest_of(keyword: str) -> int:
    """The same for every letter case, Unicode form and spacing. It is stored, so cannot change."""
    folded = " ".join(fold(keyword).split())
    return int.from_bytes(hashlib.blake2b(folded.encode(), digest_size=8).digest()) >> 1


async def load(
    connection: Connection, keys: Collection[KeywordKey]
) -> tuple[dict[KeywordKey, Muted], dict[int, int]]:
    """Those that are muted now, and how many keywords each of their users mutes."""
    muted, counts = dict[KeywordKey, Muted](), {}
    for user, count, rows in await connection.fetch(_SQL["load"], *columns(keys, 2)):
        counts[user] = count
        muted |= {(user, digest): Muted(word, Period(*times)) for digest, word, *times in rows}
    return muted, counts


async def store(connection: Connection, changed: Mapping[KeywordKey, Muted | None]) -> None:
    """None lifts a mute. The users must be locked."""
    rows = [
        (*key, it.keyword, *it.period) if it else (*key, None, None, None)
        for key, it in changed.items()
    ]
    if rows:
        await connection.execute(_SQL["store"], *columns(rows, 5))


async def page(connection: Connection, user_id: str, after: Cursor, limit: int) -> list[Listed]:
    return [Listed(*row) for row in await connection.fetch(_SQL["page"], user_id, *after, limit)]


async def purge(connection: Connection, limit: int) -> int:
    """Removes the timed mutes that have ended. The job wakes their users' watchers.

    It needs a transaction.
    """
    if user_ids := await connection.fetchval(_SQL["purge"], limit):
        event = FollowsChanged(list(set(user_ids)))
        await record(connection, [NewJob(event, event.queue)])
    return len(user_ids)
