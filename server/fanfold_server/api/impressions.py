"""The handler that records impressions."""

from dataclasses import dataclass

from fanfold.v1 import feed_pb2 as pb
from fanfold_server.api import validate
from fanfold_server.api.validate import required_id
from fanfold_server.events.writer import Writer
from fanfold_server.feeds.ranking.sights import Sights
from fanfold_server.feeds.ranking.writes import RecordImpressions

_MAX_IMPRESSIONS = 500


@dataclass(frozen=True)
class ImpressionHandlers:
    sights: Sights
    writer: Writer

    async def record_impressions(
        self, request: pb.RecordImpressionsRequest
    ) -> pb.RecordImpressionsResponse:
        user_id = required_id("user_id", request.user_id)
        validate.at_most("impressions", len(request.impressions), _MAX_IMPRESSIONS)
        dwells_ms: dict[str, int] = {}
        for at, impression in enumerate(request.impressions):
            post_id = required_id(f"impressions[{at}].post_id", impression.post_id)
            dwell = validate.dwell_ms(f"impressions[{at}].dwell", impression.dwell)
            dwells_ms[post_id] = max(dwell, dwells_ms.get(post_id, 0))
        seen = await self.sights.impressions(user_id, dwells_ms)
        await self.writer.write(RecordImpressions(user_id, seen))
        return pb.RecordImpressionsResponse()
