"""A loopback gRPC proxy that spoils chosen replies from the real server."""

from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Event

import grpc
from google.rpc import error_details_pb2, status_pb2
from grpc_health.v1 import health, health_pb2_grpc
from grpc_status import rpc_status


class Proxy(grpc.GenericRpcHandler):
    """Each call reaches the server. Then the next fault, if any, decides what its caller gets."""

    def __init__(self, upstream):
        self.faults = deque()
        self.requests = []
        self.seconds_left = []
        self._upstream = grpc.insecure_channel(upstream)
        self._threads = ThreadPoolExecutor(4)
        self._server = grpc.server(self._threads, handlers=[self])
        self.health = health.HealthServicer()
        health_pb2_grpc.add_HealthServicer_to_server(self.health, self._server)
        self.address = f"127.0.0.1:{self._server.add_insecure_port('127.0.0.1:0')}"
        self._server.start()

    def service(self, handler_call_details):
        if not handler_call_details.method.startswith("/fanfold."):
            return None
        if "/Watch" in handler_call_details.method:
            return self._stream(handler_call_details.method)
        forward = self._upstream.unary_unary(handler_call_details.method)

        def handle(request, context):
            self.requests.append(request)
            self.seconds_left.append(context.time_remaining())
            reply = forward(request, timeout=30)
            return self.faults.popleft()(reply, context) if self.faults else reply

        return grpc.unary_unary_rpc_method_handler(handle)

    def _stream(self, method):
        """A fault ends the stream after its first message."""

        def handle(request, context):
            self.requests.append(request)
            self.seconds_left.append(context.time_remaining())
            replies = self._upstream.unary_stream(method)(request)
            context.add_callback(replies.cancel)
            with suppress(grpc.RpcError):
                for reply in replies:
                    yield reply
                    if self.faults:
                        self.faults.popleft()(reply, context)
                        return

        return grpc.unary_stream_rpc_method_handler(handle)

    def close(self):
        self._server.stop(None).wait()
        self._threads.shutdown()
        self._upstream.close()


def lose_reply(reply, context):
    context.send_initial_metadata(())
    context.abort(grpc.StatusCode.UNAVAILABLE, "the reply was lost")


def hold_reply(reply, context):
    ended = Event()
    if context.add_callback(ended.set):
        ended.wait(30)
    return reply


def fail_with(code, *, retry_seconds=None, trailers=()):
    def fault(reply, context):
        if retry_seconds is None:
            context.set_trailing_metadata(trailers)
            context.abort(code, "refused")
        hint = error_details_pb2.RetryInfo()
        hint.retry_delay.FromMilliseconds(int(retry_seconds * 1000))
        status = status_pb2.Status(code=code.value[0], message="refused")
        status.details.add().Pack(hint)
        context.abort_with_status(rpc_status.to_status(status))

    return fault


def expire_cursor(reply, context):
    status = status_pb2.Status(code=grpc.StatusCode.OUT_OF_RANGE.value[0], message="expired")
    status.details.add().Pack(error_details_pb2.ErrorInfo(reason="CURSOR_EXPIRED"))
    context.abort_with_status(rpc_status.to_status(status))
