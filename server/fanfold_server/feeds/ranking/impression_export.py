"""Exports the impression log."""

import json
import struct

from fanfold.v1.admin_pb2 import ExportImpressionsResponse, LoggedImpression
from fanfold.v1.ranker_pb2 import Candidate, RankingFeatures
from fanfold_hotpath.tokens import Signer
from fanfold_server.feeds.ranking import impressions
from fanfold_server.infra.postgres.database import Database

_CURSOR = struct.Struct(">IQ")
# With the app's largest features, a full page would pass gRPC's default limit on a message.
_MAX_PAGE_BYTES = 3 << 20


class ImpressionExport:
    def __init__(self, database: Database, signer: Signer) -> None:
        self._database = database
        self._signer = signer

    async def page(self, size: int, page_token: str) -> ExportImpressionsResponse:
        after = 0, 0
        if page_token:
            after = _CURSOR.unpack(self._signer.verify("page_token", page_token, "impressions"))
        async with self._database.connection() as connection:
            rows = await impressions.page(connection, *after, size + 1)
        reply, page_bytes = ExportImpressionsResponse(), 0
        for count, row in enumerate(rows):
            if count == size or page_bytes > _MAX_PAGE_BYTES:
                reply.next_page_token = self._signer.sign(_CURSOR.pack(*after), "impressions")
                break
            after = row.reader, row.position
            if not row.is_gone:
                reply.impressions.append(message := _message(row))
                page_bytes += message.ByteSize()
        return reply


def _message(row: impressions.Logged) -> LoggedImpression:
    message = LoggedImpression(
        user_id=row.user_id,
        user_features=json.loads(row.user_features_json or "{}"),
        candidate=Candidate(
            post_id=row.post_id,
            author_id=row.author_id,
            features=RankingFeatures.FromString(row.features),
            post_features=json.loads(row.post_features_json or "{}"),
        ),
        liked=row.liked,
        replied=row.replied,
    )
    message.seen_time.FromDatetime(row.seen_time)
    message.dwell.FromMilliseconds(row.dwell_ms)
    return message
