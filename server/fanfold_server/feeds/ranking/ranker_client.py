"""The client of a RankerService."""

from collections.abc import Sequence

from fanfold.v1.ranker_pb2 import Prediction, RankRequest, RankResponse
from fanfold_server.infra.outside.service import BadReply, OptionalService
from fanfold_server.infra.settings import Settings


class Ranker(OptionalService[RankRequest, Sequence[Prediction]]):
    name = "ranker"
    path = "/fanfold.v1.RankerService/Rank"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings.ranker_address, settings.ranker_deadline_ms, settings)

    async def predict(self, request: RankRequest) -> Sequence[Prediction] | None:
        """One for each candidate, or None on any failure."""
        return await self.finish(self.begin(request))

    def _accept(self, request: RankRequest, reply: bytes) -> Sequence[Prediction]:
        predictions = list(RankResponse.FromString(reply).predictions)
        if len(predictions) != len(request.candidates):
            raise BadReply("not one prediction for each candidate")
        # NaN fails every comparison.
        for each in predictions:
            if not (0 <= each.like <= 1 and 0 <= each.reply <= 1 and 0 <= each.dwell <= 1):
                raise BadReply("a chance is not from 0 to 1")
        return predictions
