"""A loopback proxy for home-feed reads, which records their batches and can hold readers back."""

from collections import deque
from concurrent.futures import ThreadPoolExecutor
from threading import Condition

import grpc

from fanfold.v1 import feed_pb2 as pb
from fanfold.v1 import feed_pb2_grpc

STUCK = "stuck"
ALONE = 0


class FeedProxy(feed_pb2_grpc.FeedServiceServicer):
    """The real server answers. The reader STUCK gets its page only after `release()`."""

    def __init__(self, upstream):
        #: Each takes one batch's first message and the call's context, as a fault of `Proxy` does.
        self.faults = deque()
        self.sizes = []
        self.batches = []
        self.held = 0
        self._changed = Condition()
        self._is_released = False
        self._fault_on_release = None
        self._channel = grpc.insecure_channel(upstream)
        self._upstream = feed_pb2_grpc.FeedServiceStub(self._channel)
        self._threads = ThreadPoolExecutor(16)
        self._server = grpc.server(self._threads)
        feed_pb2_grpc.add_FeedServiceServicer_to_server(self, self._server)
        self.address = f"127.0.0.1:{self._server.add_insecure_port('127.0.0.1:0')}"
        self._server.start()

    def GetHomeFeed(self, request, context):  # noqa: N802
        self.sizes.append(ALONE)
        if request.user_id == STUCK:
            self._hold(context)
        try:
            return self._upstream.GetHomeFeed(request, timeout=30)
        except grpc.RpcError as failure:
            context.abort(failure.code(), failure.details())

    def StreamHomeFeeds(self, request, context):  # noqa: N802
        self.batches.append(request)
        self.sizes.append(len(request.requests))
        ready, late = pb.StreamHomeFeedsResponse(), pb.StreamHomeFeedsResponse()
        for message in self._upstream.StreamHomeFeeds(request, timeout=30):
            for index, result in zip(message.indexes, message.results, strict=True):
                part = late if request.requests[index].user_id == STUCK else ready
                part.indexes.append(index)
                part.results.append(result)
        yield self.faults.popleft()(ready, context) if self.faults else ready
        if late.results:
            self._hold(context)
            yield self._fault_on_release(late, context) if self._fault_on_release else late

    def release(self, fault=None):
        self._is_released, self._fault_on_release = True, fault
        self._wake()

    def close(self):
        self._server.stop(None).wait()
        self._threads.shutdown()
        self._channel.close()

    def _hold(self, context):
        context.add_callback(self._wake)
        with self._changed:
            self.held += 1
            self._changed.wait_for(lambda: self._is_released or not context.is_active())
            self.held -= 1

    def _wake(self):
        with self._changed:
            self._changed.notify_all()
