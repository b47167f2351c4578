"""Takes the jobs that Kafka's consumer groups deal to this process."""

from collections.abc import Mapping, Sequence

from fanfold_server.infra.kafka.brokers import Brokers
from fanfold_server.infra.postgres.database import Database
from fanfold_server.infra.queues import Queue
from fanfold_server.infra.settings import Settings
from fanfold_server.infra.tasks import Background
from fanfold_server.jobs import store as jobs
from fanfold_server.jobs.kafka.queue_reader import Message, QueueReader
from fanfold_server.jobs.model import Job
from fanfold_server.jobs.postgres_source import PostgresJobs

_RECONNECT_SECONDS = 1


class KafkaJobs(PostgresJobs):
    """A message only says which job to claim. The claim, and how the job ends, are in Postgres.

    So a message whose job is done or claimed is dropped. If the worker with the claim dies, the
    relay sends another message.
    """

    def __init__(
        self, database: Database, brokers: Brokers, background: Background, settings: Settings
    ) -> None:
        super().__init__(database, settings)
        self._brokers = brokers
        self._background = background
        self._readers: dict[Queue, QueueReader] = {}
        self._claimed: dict[int, list[Message]] = {}

    async def claim(self, room: Mapping[Queue, int]) -> list[Job]:
        taken = {
            queue: self._reader(queue, most).take(most) for queue, most in room.items() if most
        }
        if not (messages := [message for some in taken.values() for message in some]):
            return []
        try:
            async with self._database.connection() as connection:
                positions = [message.position for message in messages]
                claimed = await jobs.claim_at(connection, positions, self._settings.lease_seconds)
        except BaseException:
            for queue, some in taken.items():
                self._readers[queue].put_back(some)
            raise
        for job in claimed:
            self._claimed.setdefault(job.position, [])
        for message in messages:
            if message.position in self._claimed:
                self._claimed[message.position].append(message)
            else:
                message.settle()
        if len(claimed) < len(messages):
            self.news.set()
        return claimed

    async def finish(self, finished: Sequence[Job]) -> None:
        await super().finish(finished)
        for job in finished:
            self._settle(job)

    async def release(self, job: Job) -> None:
        # Settle even if Postgres is down: the claim then expires, and the relay sends the job
        # again.
        self._settle(job)
        await super().release(job)

    async def fail(self, job: Job, error: str) -> None:
        self._settle(job)
        if self._is_spent(job):
            await self._brokers.send_dead_letter(
                job_id=str(job.position), lane=job.queue, kind=job.kind, error=error
            )
        await super().fail(job, error)

    def _settle(self, job: Job) -> None:
        for message in self._claimed.pop(job.position, ()):
            message.settle()

    def _reader(self, queue: Queue, ahead: int) -> QueueReader:
        """A process joins only the consumer groups of the queues that it works on."""
        if queue not in self._readers:
            self._readers[queue] = reader = QueueReader(self._brokers, queue, ahead, self.news)
            self._background.repeat(f"Kafka queue {queue}", _RECONNECT_SECONDS, reader.read)
        return self._readers[queue]
