"""BatchWrite, which hands each of its writes to that write's own handler."""

from collections.abc import Sequence
from dataclasses import dataclass

from fanfold.v1 import feed_pb2 as pb
from fanfold_server.api import validate
from fanfold_server.api.dispatch import handler_named
from fanfold_server.api.statuses import as_message, for_caller
from fanfold_server.infra.errors import Exhausted, InvalidArgument, Unavailable

_MAX_WRITES = 500


@dataclass(frozen=True)
class BatchHandlers:
    others: Sequence[object]

    async def batch_write(self, request: pb.BatchWriteRequest) -> pb.BatchWriteResponse:
        validate.at_most("requests", len(request.requests), _MAX_WRITES)
        results: list[pb.WriteResult] = []
        for write in request.requests:
            try:
                results.append(await self.make(write))
            except Exception as error:
                results.append(pb.WriteResult(error=as_message(for_caller(error, "BatchWrite"))))
                if isinstance(error, Unavailable | Exhausted):
                    results += results[-1:] * (len(request.requests) - len(results))
                    break
        return pb.BatchWriteResponse(results=results)

    async def make(self, write: pb.Write) -> pb.WriteResult:
        if not (name := write.WhichOneof("request")):
            raise InvalidArgument("request", "is required, and must be one that this server knows")
        handler = handler_named(name, self.others)
        match reply := await handler(getattr(write, name)):
            case pb.CreatePostResponse():
                return pb.WriteResult(post_id=reply.post.post_id)
            case pb.FollowResponse():
                return pb.WriteResult(state=reply.state)
        return pb.WriteResult()
