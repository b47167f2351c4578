"""The job of imported posts. It drops the timelines that lack them, for a read to rebuild."""

from fanfold_server.events.touches import Refresher
from fanfold_server.events.types import event_of
from fanfold_server.infra.postgres.database import Database
from fanfold_server.infra.settings import Settings
from fanfold_server.jobs.model import Checkpoint, Job
from fanfold_server.timelines import followers
from fanfold_server.timelines.timelines import Timelines
from fanfold_server.transfer.imports import store

# Up to this many keys, listing the live timelines costs less than listing a batch's followers.
_FEW_KEYS = 20_000
_LATER_JOBS = 50
_AUTHORS_AT_ONCE = 50


class ImportedPostJobs:
    def __init__(
        self,
        database: Database,
        timelines: Timelines,
        refresher: Refresher,
        checkpoint: Checkpoint,
        settings: Settings,
    ) -> None:
        self._database = database
        self._timelines = timelines
        self._refresher = refresher
        self._checkpoint = checkpoint
        self._chunk = settings.fanout_chunk

    async def run(self, job: Job) -> None:
        """Its progress is the last author whose followers are done."""
        await self._refresher.in_job([event_of(job)])
        authors = [author for author in job.subject["pushed_by"] if author > (job.progress or 0)]
        if (readers := await self._timelines.all_readers(_FEW_KEYS)) is not None:
            await self._drop_among(readers, authors)
            return
        async with self._database.connection() as connection:
            left = await store.left_to_later_jobs(connection, job.position, _LATER_JOBS)
        authors = [author for author in authors if author not in left]
        for start in range(0, len(authors), _AUTHORS_AT_ONCE):
            await self._drop_followers(some := authors[start : start + _AUTHORS_AT_ONCE])
            await self._checkpoint(job, some[-1])

    async def _drop_among(self, readers: list[str], authors: list[int]) -> None:
        for start in range(0, len(readers), self._chunk):
            async with self._database.connection() as connection:
                some = readers[start : start + self._chunk]
                following = await store.following_any(connection, some, authors)
            await self._timelines.discard(following)

    async def _drop_followers(self, authors: list[int]) -> None:
        starts = [(author, followers.START) for author in authors]
        while starts:
            async with self._database.connection() as connection:
                chunks = await followers.chunks(connection, starts, self._chunk)
            await self._timelines.discard([it for found, _ in chunks for it in found])
            starts = [
                (author, after)
                for (author, _), (found, after) in zip(starts, chunks, strict=True)
                if len(found) == self._chunk
            ]
