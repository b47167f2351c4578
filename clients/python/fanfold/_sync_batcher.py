"""Batches the home-feed reads of several threads.

Each batch has a thread that waits for its departure and reads its stream. If a caller did that, it
could not return with its own page, or at its own deadline, until the others had theirs.
"""

import os
import threading
import weakref
from collections.abc import Callable

import grpc

from fanfold._batch import Batch, Read
from fanfold._batching import Batcher, OpenStream
from fanfold._errors import closed_error, error_from
from fanfold._retries import Attempts
from fanfold.v1.feed_pb2 import GetHomeFeedRequest, GetHomeFeedResponse

# Reached only when a signal handler closes the client while its own thread holds the lock.
_JOIN_SECONDS = 1


class SyncBatcher(Batcher):
    def __init__(self, open_stream: OpenStream, max_size: int) -> None:
        super().__init__(open_stream, max_size)
        self._changed = threading.Condition()  # Guards the batcher, its batches and their reads.
        self._threads: dict[threading.Thread, Batch] = {}
        _batchers.add(self)

    def read(
        self,
        request: GetHomeFeedRequest,
        attempts: Attempts,
        send_alone: Callable[[], GetHomeFeedResponse],
    ) -> GetHomeFeedResponse:
        settled = threading.Lock()  # Serves as an event, at a fraction of an Event's cost.
        settled.acquire()
        read = Read(request, attempts, settled.release)
        with self._changed:
            batch = self._join(read) if self._accepts(read) else None
        if batch is None:
            return send_alone()
        try:
            if not settled.acquire(timeout=min(attempts.seconds_left(), threading.TIMEOUT_MAX)):
                with self._changed:
                    read.expire()
            page = self._page_of(read)
            return send_alone() if page is None else page
        finally:
            with self._changed:
                self._leave(batch, read)

    def close(self) -> None:
        with self._changed:
            threads = dict(self._threads)
            self._shut(list(threads.values()))
        for thread in threads:
            thread.join(_JOIN_SECONDS)

    def forget_other_threads(self) -> None:
        """Resets the batcher in the child of a fork.

        The other threads do not exist there, and one of them may have held the lock.
        """
        self._changed, self._threads = threading.Condition(), {}
        self._open = self._unanswered = None

    def _on_open(self, batch: Batch) -> None:
        if not self._unanswered:
            self._depart()
            return
        thread = threading.Thread(
            target=self._carry, args=[batch], name="fanfold-batch", daemon=True
        )
        try:
            thread.start()
        except BaseException as error:
            # Nobody may join a batch that has no thread. RuntimeError means that none could start.
            self._depart()
            if not isinstance(error, RuntimeError):
                raise
        else:
            self._threads = {old: its for old, its in self._threads.items() if old.is_alive()}
            self._threads[thread] = batch

    def _on_idle(self) -> None:
        self._changed.notify_all()

    def _on_departure(self, batch: Batch) -> None:
        self._changed.notify_all()

    def _carry(self, batch: Batch) -> None:
        error = None
        try:
            with self._changed:
                self._changed.wait_for(
                    lambda: batch is not self._open or not self._unanswered, self._wait_seconds
                )
                if batch is self._open:
                    self._depart()
                if not batch.is_awaited():
                    return
                stream = self._open_stream(batch.call())
                batch.cancel = stream.cancel
            for message in stream:
                with self._changed:
                    self._receive(batch, message)
        except grpc.RpcError as failure:
            error = error_from(failure)
        except ValueError:  # What a closed client or channel raises.
            error = closed_error()
        finally:
            with self._changed:
                self._end(batch, error)


_batchers: weakref.WeakSet[SyncBatcher] = weakref.WeakSet()


def _after_fork() -> None:
    for batcher in _batchers:
        batcher.forget_other_threads()


if hasattr(os, "register_at_fork"):  # Windows has no fork.
    os.register_at_fork(after_in_child=_after_fork)
