"""Serves a model as a RankerService, with standard health."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import grpc
import structlog
from grpc_health.v1 import health, health_pb2, health_pb2_grpc

from fanfold.v1.ranker_pb2 import DESCRIPTOR, RankRequest, RankResponse
from fanfold.v1.ranker_pb2_grpc import RankerServiceServicer, add_RankerServiceServicer_to_server
from fanfold_server.api.server import bind
from fanfold_server.feeds.ranking.inference.features import feature_matrix
from fanfold_server.feeds.ranking.inference.onnx_model import OnnxModel
from fanfold_server.infra.telemetry.logs import describe

log = structlog.get_logger()

_SERVICE = DESCRIPTOR.services_by_name["RankerService"].full_name
_LAST_CALLS_SECONDS = 5
_OPTIONS = [("grpc.so_reuseport", 0), ("grpc.max_receive_message_length", 16 << 20)]


class _Ranker(RankerServiceServicer):
    """The model runs on the event loop: a small one costs less than a trip to a thread."""

    def __init__(self, model: OnnxModel) -> None:
        self._model = model
        self._causes_logged: set[str] = set()

    async def Rank(self, request: RankRequest, context: Any) -> RankResponse:  # noqa: N802
        reply = RankResponse()
        # After a stall, the calls that nobody waits for must not hold up the others.
        if context.time_remaining() == 0:
            await context.abort(grpc.StatusCode.DEADLINE_EXCEEDED, "the call came too late")
        if not request.candidates:
            return reply
        features = feature_matrix(self._model.features, request.user_features, request.candidates)
        try:
            for like, reply_chance, dwell in self._model.predict(features).tolist():
                reply.predictions.add(like=like, reply=reply_chance, dwell=dwell)
        except Exception as error:
            if (cause := describe(error)) not in self._causes_logged:
                self._causes_logged.add(cause)
                log.error("the model failed", cause=cause)
            await context.abort(grpc.StatusCode.INTERNAL, "the model failed")
        return reply


@asynccontextmanager
async def run_ranker(
    model: OnnxModel, listen: str, tls: grpc.ServerCredentials | None
) -> AsyncIterator[str]:
    """Yields the address that was bound."""
    server, healthy = grpc.aio.server(options=_OPTIONS), health.aio.HealthServicer()
    add_RankerServiceServicer_to_server(_Ranker(model), server)
    health_pb2_grpc.add_HealthServicer_to_server(healthy, server)
    address = bind(server, listen, tls)
    for service in ("", _SERVICE):
        await healthy.set(service, health_pb2.HealthCheckResponse.SERVING)
    await server.start()
    try:
        yield address
    finally:
        await healthy.enter_graceful_shutdown()
        await server.stop(_LAST_CALLS_SECONDS)
