"""Fetches timelines, and steps in when a cached source is missing, too short or mostly dead."""

from collections.abc import Coroutine, Mapping, Sequence
from typing import Any

from fanfold_hotpath import need
from fanfold_hotpath.segments import Source, unknown_timeline
from fanfold_hotpath.sources import Sources
from fanfold_server.infra.positions import TOP
from fanfold_server.infra.postgres.concurrency_limit import ConcurrencyLimit
from fanfold_server.infra.postgres.database import Connection
from fanfold_server.infra.tasks import Background
from fanfold_server.infra.telemetry import metrics
from fanfold_server.timelines import stored_segments
from fanfold_server.timelines.outboxes import Outboxes
from fanfold_server.timelines.rebuild import Rebuilds
from fanfold_server.timelines.timelines import Head, Timelines


class FeedSources:
    def __init__(
        self,
        timelines: Timelines,
        rebuilds: Rebuilds,
        outboxes: Outboxes,
        query_limit: ConcurrencyLimit,
        background: Background,
    ) -> None:
        self._timelines = timelines
        self._rebuilds = rebuilds
        self._outboxes = outboxes
        self._query_limit = query_limit
        self._background = background

    async def timelines(self, heads: list[Head]) -> dict[Head, Source]:
        found, missing = await self._timelines.read(heads)
        metrics.count_lookups("timeline", len(found), len(heads))
        if len(found) < len(heads):
            for user_id, _ in missing:
                self._rebuilds.start(user_id)
            # With no Redis to rebuild into, a page comes from Postgres instead.
            for head in set(heads).difference(found):
                found[head] = unknown_timeline(head[0], is_being_rebuilt=head in missing)
        return found

    async def rebuilt_timeline(self, head: Head) -> Source:
        if not self._rebuilds.is_under_way(head[0]):
            # The rebuild may have finished while the read waited for something else.
            found, _ = await self._timelines.read([head])
            if found:
                return found[head]
        if not await self._rebuilds.wait_for(head[0]):
            return unknown_timeline(head[0], is_being_rebuilt=False)
        found, missing = await self._timelines.read([head])
        return found.get(head) or unknown_timeline(head[0], is_being_rebuilt=bool(missing))

    async def archive(
        self, sources: Sources, below: int, since: int, count: int, except_by: Sequence[int]
    ) -> bytes:
        """The sources' newest entries under a position, from Postgres."""
        names = {source.kind: source.name for source in sources.members}
        outboxes = [source.name for source in sources.members if source.kind == need.OUTBOX]
        outboxes += names.get(need.OVERFLOW, ())
        async with self._query_limit.slot() as connection:
            return await stored_entries(connection, names, outboxes, count, below, since, except_by)

    async def collected(self, feed_id: str, positions: Sequence[int]) -> set[int]:
        async with self._query_limit.slot() as connection:
            return await stored_segments.collected(connection, feed_id, positions)

    async def renew(self, sources: list[Source]) -> dict[Source, bool]:
        for source in sources:
            # The public posts are read again every moment anyway.
            if source.kind != need.PUBLIC:
                self._background.spawn(self._renewal(source))
        return dict.fromkeys(sources, True)

    def _renewal(self, source: Source) -> Coroutine[None, None, None]:
        match source.kind:
            case need.TIMELINE:
                return self._rebuilds.replace(source.name)
            case need.OUTBOX:
                return self._outboxes.discard([source.name])
            case need.PROFILE:
                return self._outboxes.discard_profiles([source.name])
            case need.ENTRIES:
                return self._outboxes.discard_entries([source.name])
        return self._outboxes.discard_replies([source.name])


async def stored_entries(
    connection: Connection,
    names: Mapping[str, Any],
    outboxes: Sequence[int],
    count: int,
    below: int = TOP,
    since: int = 0,
    except_by: Sequence[int] = (),
) -> bytes:
    """A segment of some sources together. `names` has the name of each source, by its kind."""
    if need.REPLIES in names:
        return (await stored_segments.replies(connection, [names[need.REPLIES]], count, below))[0]
    if need.ENTRIES in names:
        feed_id = names[need.ENTRIES]
        return await stored_segments.of_feed(connection, feed_id, count, below, since, except_by)
    if need.PUBLIC in names:
        return await stored_segments.public(connection, count, below, since, except_by)
    selection = stored_segments.Selection(
        written_by=names.get(need.TIMELINE) or names.get(need.PROFILE),
        pushed_to=names.get(need.TIMELINE),
        pulled_from=outboxes,
        except_by=except_by,
    )
    return await stored_segments.newest(connection, selection, count, below, since)
