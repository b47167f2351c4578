"""A ranker and an ad service on real gRPC, whose answers a test decides."""

import asyncio
from contextlib import asynccontextmanager

import grpc

from fanfold.v1.ads_pb2 import Ad, SelectAdsRequest, SelectAdsResponse
from fanfold.v1.ranker_pb2 import Prediction, RankRequest, RankResponse

# So that a healthy service is never late, however loaded the machine is.
PATIENT = {"ranker_deadline_ms": 30_000, "ads_deadline_ms": 30_000}


def even_chances(request):
    chances = Prediction(like=0.5, reply=0.5, dwell=0.5)
    return RankResponse(predictions=[chances] * len(request.candidates))


def numbered_ads(request):
    return SelectAdsResponse(ads=[Ad(ad_id=f"ad-{n}", text="Buy.") for n in range(request.count)])


class Scripted:
    """`answer` makes a reply from a request: a message, raw bytes, or a status to fail with."""

    def __init__(self, service, method, request_type, answer):
        self.answer = answer
        self.requests = []
        self.address = "127.0.0.1:0"
        self._running = asyncio.Event()
        self._running.set()
        handler = grpc.unary_unary_rpc_method_handler(self._serve, request_type.FromString)
        self._handlers = [grpc.method_handlers_generic_handler(service, {method: handler})]

    def freeze(self):
        self._running.clear()

    def thaw(self):
        self._running.set()

    async def start(self, tls=None):
        """On the port that it had before, if any."""
        self._server = server = grpc.aio.server(handlers=self._handlers)
        address = self.address
        port = server.add_secure_port(address, tls) if tls else server.add_insecure_port(address)
        self.address = f"127.0.0.1:{port}"
        await server.start()

    async def stop(self):
        await self._server.stop(None)

    async def _serve(self, request, context):
        self.requests.append(request)
        await self._running.wait()
        reply = self.answer(request)
        if isinstance(reply, grpc.StatusCode):
            await context.abort(reply, "the service's own secret")
        return reply if isinstance(reply, bytes) else reply.SerializeToString()


@asynccontextmanager
async def _started(service, tls):
    await service.start(tls)
    try:
        yield service
    finally:
        await service.stop()


def scripted_ranker(tls=None):
    return _started(Scripted("fanfold.v1.RankerService", "Rank", RankRequest, even_chances), tls)


def scripted_ads():
    service = Scripted("fanfold.v1.AdService", "SelectAds", SelectAdsRequest, numbered_ads)
    return _started(service, None)
