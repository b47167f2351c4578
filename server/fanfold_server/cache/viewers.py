"""The viewer record: whom a reader follows and hides, in one value.

    | header | celebrities | muted follows | hidden | follows |

The header has the reader's number, the pull set's size, and the lengths of the three lists of
4-byte values that come next. The follows leave out the muted ones. They are a sorted list or, for a
reader with many, a Bloom filter. A filter comes with a Redis set of the exact follows, which
confirms its maybes.
"""

import io
import struct
from bisect import bisect_left
from collections.abc import Collection, Container, Sequence
from dataclasses import dataclass

from pybloom_live import BloomFilter

from fanfold_server.cache.commands import Redis, Script
from fanfold_server.cache.keys import Keys
from fanfold_server.model import Following, Hidden

_STORE = Script("viewer_store")
_HEADER = struct.Struct(">??IIIII")
_MAX_FILTER_SLICES = 64
_LIFETIME_MS = 24 * 3600 * 1000
# In every exact set, and no author's number: its absence shows that the set was lost.
_SENTINEL = 0


@dataclass(slots=True)
class Viewer:
    user_id: str = ""
    number: int = 0
    pull_set_size: int = 0
    celebrities: Sequence[int] = ()
    # These three are ascending and big-endian. With too many hidden, those are in a hidden list.
    muted_follows: bytes = b""
    hidden: bytes | None = b""
    # One of these two: the authors, as the kernel takes them, or the filter.
    exact: bytes | None = b""
    bloom: Container[int] | None = None

    @classmethod
    def of(cls, user_id: str, following: Following) -> "Viewer":
        return cls.decode(user_id, encode(following, bloom_error_rate=None))

    @classmethod
    def decode(cls, user_id: str, record: bytes) -> "Viewer":
        """Raises ValueError for bytes that are no record."""
        try:
            has_filter, lists_hidden, number, pull_set_size, *lengths = _HEADER.unpack_from(record)
            celebrities = struct.unpack_from(f">{lengths[0]}I", record, _HEADER.size)
            muted_at = _HEADER.size + 4 * lengths[0]
            hidden_at = muted_at + 4 * lengths[1]
            follows_at = hidden_at + 4 * lengths[2]
            follows = record[follows_at:]
            if follows_at > len(record) or (len(follows) % 4 and not has_filter):
                raise ValueError("the viewer record is truncated")
            return cls(
                user_id,
                number,
                pull_set_size,
                celebrities,
                record[muted_at:hidden_at],
                record[hidden_at:follows_at] if lists_hidden else None,
                None if has_filter else follows,
                _load_filter(follows) if has_filter else None,
            )
        except struct.error as error:
            raise ValueError("the viewer record is truncated") from error

    def may_follow(self, author: int) -> bool:
        """False for a muted author."""
        return author in self.bloom if self.bloom is not None else _holds(self.exact, author)

    def follows_but_mutes(self, author: int) -> bool:
        return _holds(self.muted_follows, author)

    def hidden_among(self, authors: Collection[int]) -> Hidden:
        """As far as the record says."""
        codes = [code for author in authors for code in (2 * author, 2 * author + 1)]
        return Hidden.of([code for code in codes if _holds(self.hidden, code)])


def encode(following: Following, bloom_error_rate: float | None) -> bytes:
    """With an error rate, the follows are stored as a filter."""
    if bloom_error_rate is None:
        follows = pack_authors(following.authors)
    else:
        bloom = BloomFilter(len(following.authors), bloom_error_rate)
        for author in following.authors:
            bloom.add(author, skip_check=True)
        bloom.tofile(buffer := io.BytesIO())
        follows = buffer.getvalue()
    lists = following.celebrities, following.muted_follows, following.hidden or ()
    header = _HEADER.pack(
        bloom_error_rate is not None,
        following.hidden is not None,
        following.reader,
        following.pull_set_size,
        *map(len, lists),
    )
    return b"".join([header, *map(pack_authors, lists), follows])


def _holds(values: bytes | None, value: int) -> bool:
    if not values:
        return False
    wanted = value.to_bytes(4)
    at = 4 * bisect_left(range(0, len(values), 4), wanted, key=lambda at: values[at : at + 4])
    return values[at : at + 4] == wanted


def _load_filter(data: bytes) -> Container[int]:
    # The library trusts its header, and would hash as many slices as any bytes asked for.
    _, slices, bits_per_slice, _, _ = struct.unpack_from(BloomFilter.FILE_FMT, data)
    if not (0 < slices <= _MAX_FILTER_SLICES and bits_per_slice):
        raise ValueError("the filter's header is not one")
    bloom: Container[int] = BloomFilter.fromfile(io.BytesIO(data))
    return bloom


def pack_authors(authors: Sequence[int]) -> bytes:
    """As the kernel takes them, if they are ascending."""
    return struct.pack(f">{len(authors)}I", *authors)


class ViewerRecords:
    def __init__(self, redis: Redis, keys: Keys) -> None:
        self._redis = redis
        self._keys = keys

    async def store(self, user_id: str, lease: bytes, record: bytes, exact: Sequence[int]) -> None:
        members = [_SENTINEL, *exact] if exact else []
        await self._redis.run(_STORE, self._both(user_id), lease, _LIFETIME_MS, record, *members)

    async def confirm(self, user_id: str, authors: Sequence[int]) -> set[int] | None:
        """Those of the authors whom the reader follows; None if the exact set is lost."""
        key = self._keys.follows(user_id)
        present, *answers = await self._redis.send(key, "SMISMEMBER", key, _SENTINEL, *authors)
        if not present:
            return None
        return {author for author, yes in zip(authors, answers, strict=True) if yes}

    async def exact_follows(self, viewer: Viewer) -> set[int] | None:
        """All that a record and its set say; None if the set is lost."""
        if viewer.exact is not None:
            return set(struct.unpack(f">{len(viewer.exact) // 4}I", viewer.exact))
        key = self._keys.follows(viewer.user_id)
        members = set(map(int, await self._redis.send(key, "SMEMBERS", key)))
        return members - {_SENTINEL} if _SENTINEL in members else None

    async def discard(self, user_ids: Sequence[str]) -> None:
        """The ranking signals go too, since affinities go with follows."""
        keys = [key for user_id in user_ids for key in self._both(user_id)]
        await self._redis.unlink([*keys, *map(self._keys.signals, user_ids)])

    def _both(self, user_id: str) -> list[bytes]:
        return [self._keys.viewer(user_id), self._keys.follows(user_id)]
