"""The client of an AdService."""

from collections.abc import Sequence

from fanfold.v1.ads_pb2 import Ad, SelectAdsRequest, SelectAdsResponse
from fanfold_server.infra.outside.service import OptionalService
from fanfold_server.infra.settings import Settings

MAX_AD_BYTES = 18_000


class AdSource(OptionalService[SelectAdsRequest, Sequence[Ad]]):
    name = "ads"
    path = "/fanfold.v1.AdService/SelectAds"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings.ads_address, settings.ads_deadline_ms, settings)

    def _accept(self, request: SelectAdsRequest, reply: bytes) -> Sequence[Ad]:
        """Drops bad ads without failing, so that one bad campaign cannot open the breaker."""
        offered = SelectAdsResponse.FromString(reply).ads[: request.count]
        return [ad for ad in offered if ad.ad_id and ad.ByteSize() <= MAX_AD_BYTES]
