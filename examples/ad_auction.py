"""An AdService that sells a page's slots in a second-price auction over a campaign file.

Each advertiser's highest matching bid takes part, and a winner pays the next bid down, or the
reserve. That price goes in the ad's payload, which reaches the reader's device, so a real service
would sign or encrypt it. There are no budgets or frequency caps, and it listens on loopback only.
"""

import argparse
import asyncio
import json
import signal
import sys
from collections.abc import Iterable, Mapping
from decimal import Decimal
from pathlib import Path

import grpc

from campaign_file import BadCampaigns, Campaign, key_of, read_campaigns, values_of
from fanfold.v1.ads_pb2 import Ad, SelectAdsRequest, SelectAdsResponse
from fanfold.v1.ads_pb2_grpc import AdServiceServicer, add_AdServiceServicer_to_server

# The least that a thousand impressions sell for.
RESERVE = Decimal("0.50")


class Auction(AdServiceServicer):
    def __init__(self, campaigns: Iterable[Campaign]) -> None:
        # Of equal bids, the earlier in the file wins.
        self._by_bid = sorted(
            (campaign for campaign in campaigns if campaign.bid >= RESERVE),
            key=lambda campaign: -campaign.bid,
        )

    async def SelectAds(self, request: SelectAdsRequest, context: object) -> SelectAdsResponse:  # noqa: N802
        bidders = self._bidders(request.targeting, limit=request.count + 1)
        prices = [campaign.bid for campaign in bidders[1:]] + [RESERVE]
        # Each winner pays the bid below its own.
        return SelectAdsResponse(ads=map(_with_receipt, bidders[: request.count], prices))

    def _bidders(self, targeting: Mapping[str, str], limit: int) -> list[Campaign]:
        """Best first, and one for each advertiser, so that none drives up its own price."""
        reader = {key_of(key): values_of(value) for key, value in targeting.items()}
        best: dict[str, Campaign] = {}
        for campaign in self._by_bid:
            if len(best) >= limit:
                break
            if all(wanted & reader.get(key, set()) for key, wanted in campaign.audience.items()):
                best.setdefault(campaign.ad.advertiser.casefold(), campaign)
        return list(best.values())


def _with_receipt(campaign: Campaign, price: Decimal) -> Ad:
    ad = Ad(payload=json.dumps({"price": f"{price:.2f}"}).encode())
    ad.MergeFrom(campaign.ad)
    return ad


async def serve(auction: Auction, port: int) -> None:
    server = grpc.aio.server(options=[("grpc.so_reuseport", 0)])
    add_AdServiceServicer_to_server(auction, server)
    try:
        # Loopback alone, since it has neither TLS nor auth.
        port = server.add_insecure_port(f"127.0.0.1:{port}")
    except RuntimeError:
        sys.exit(f"cannot listen on port {port}: is it taken?")
    stopping = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    await server.start()
    print(f"The auction is serving on 127.0.0.1:{port}", flush=True)
    await stopping.wait()
    await server.stop(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("campaigns", type=Path, help="a CSV file, such as examples/campaigns.csv")
    parser.add_argument("--port", type=int, default=50053, help="0 takes a free one")
    arguments = parser.parse_args()
    if not 0 <= arguments.port <= 65535:
        parser.error("--port must be from 0 to 65535")
    try:
        file = read_campaigns(arguments.campaigns)
    except BadCampaigns as error:
        sys.exit(f"{arguments.campaigns}: {error}")
    for column in file.ignored_columns:
        print(f"Ignoring the column {column!r}: targeting is named target_KEY", file=sys.stderr)
    asyncio.run(serve(Auction(file.campaigns), arguments.port))


if __name__ == "__main__":
    main()
